import type { ReadableStreamDefaultReader } from "node:stream/web";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import type { McpcmdError } from "../../base/errors.ts";
import { parseJsonIfValid } from "../../base/json.ts";
import { limitExceeded, limits } from "../../base/limits.ts";
import { countAsOpen } from "../../platform/http.ts";

const BLANK_LINE = /\n\r?\n|\r\r/;

/** A server-sent event. A `retry` line arrives as one with no data. */
export interface ServerEvent extends EventSourceMessage {
  retryMs?: number;
  /** Set if the event is too large. Its `data` may then be only the start. */
  error?: McpcmdError;
}

/** Reads a body of server-sent events. The rest of one that passes the limit on a message's size is skipped. */
export class EventReader {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #server: string;
  readonly #decoder = new TextDecoder();
  readonly #parser = createParser({
    onRetry: (retryMs) => this.#events.push({ retryMs, data: "" }),
    onEvent: (event) => {
      // An event that was cut short must not count for its ID, or the resumed stream would skip it.
      if (this.#hasEnded && parseJsonIfValid(event.data, "A message") === undefined) return;
      const isOversized = this.#eventBytes > limits.messageBytes.max;
      this.#eventBytes = 0;
      if (!isOversized) this.#events.push(event);
      else
        this.#events.push({
          ...event,
          error: limitExceeded(`A message from ${this.#server}`, limits.messageBytes),
        });
    },
  });
  readonly #events: ServerEvent[] = [];
  #eventBytes = 0;
  #hasEnded = false;
  /** While an event is skipped, its last characters, with which the blank line after it may begin. */
  #skippedEnd?: string;

  constructor(body: ReadableStream<Uint8Array>, server: string) {
    this.#reader = body.getReader();
    this.#server = server;
  }

  /** The next events that have arrived together. There are none once the stream has ended. */
  async read(): Promise<ServerEvent[]> {
    while (this.#events.length === 0 && !this.#hasEnded) {
      const { value: chunk } = await countAsOpen(this.#reader.read());
      this.#hasEnded = !chunk;
      this.#eventBytes += chunk?.length ?? 0;
      // Some servers end their last event with the stream, and not with a blank line.
      this.#feed(chunk ? this.#decoder.decode(chunk, { stream: true }) : "\n\n");
    }
    return this.#events.splice(0);
  }

  cancel(): void {
    this.#reader.cancel().catch(() => {});
  }

  #feed(text: string): void {
    this.#parser.feed(this.#skippedEnd === undefined ? text : this.#skip(this.#skippedEnd + text));
    if (this.#eventBytes <= limits.messageBytes.max) return;
    // Ends the event here. The parser would not report one that has no data.
    this.#parser.feed("\ndata:\n\n");
    this.#skippedEnd = text.slice(-2);
  }

  /** What follows the skipped event in this text. */
  #skip(text: string): string {
    const end = text.search(BLANK_LINE);
    this.#skippedEnd = end === -1 ? text.slice(-2) : undefined;
    this.#eventBytes = 0;
    return end === -1 ? "" : text.slice(end);
  }
}

export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get("content-type") ?? "");
}

export function formatEvent({ id, event = "message", data, retryMs }: ServerEvent): string {
  if (retryMs !== undefined) return `retry: ${retryMs}\n\n`;
  const idLine = id === undefined ? "" : `id: ${id}\n`;
  return `${idLine}event: ${event}\ndata: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
}
