import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { readAllText } from "../../base/streams.ts";
import type { Endpoint } from "../../registry/endpoint.ts";
import { EventReader, formatEvent, type ServerEvent } from "./event-stream.ts";
import {
  answerForInvalidJson,
  answerForUnreadable,
  excerpt,
  getRequestId,
  getResponseId,
  readMessages,
} from "./messages.ts";
import { findTap } from "./tap.ts";

const ERROR_BODY_BYTES = 1024 * 1024;
const SESSION_HEADER = "mcp-session-id";

interface ResponseContext {
  /** The request that the response should answer. */
  requestId?: RequestId;
  /** The event after which a stream resumes. */
  lastEventId: string | null;
  /** Is told of an event that cannot be read, and does not say which request it answers. */
  onUnreadable(error: McpcmdError): void;
  /** Is told of each request of the server's in the stream, before the SDK reads it. */
  onServerRequest?(id: RequestId): void;
  onStreamEnd?(): void;
  /** Takes what follows the answer in a stream that the SDK was not given. */
  onLateMessage?(message: JSONRPCMessage): void;
  /** Such a stream has ended. */
  onLateEnd?(): void;
  /** Whether nothing more is wanted from the stream. */
  isClosing?(): boolean;
}

/** An event whose `data`, if it was meant to be messages, has become `messages`. */
interface ParsedEvent extends ServerEvent {
  messages: JSONRPCMessage[];
}

/**
 * The SDK's HTTP transports parse bodies themselves, rounding numbers and with no limit on size. So each message
 * is parsed and stored here, the SDK reads a small placeholder, and the two are swapped back when it delivers that.
 */
export class ExactBodyStore {
  readonly #messages = new Map<unknown, JSONRPCMessage>();
  readonly #endpoint: Endpoint;
  readonly #environment: Environment;
  #lastKey = 0;
  /** The SDK must read a 400's real body, as it learns the server's era from it. This is an exact copy. */
  #lastError?: JSONRPCMessage;

  constructor(endpoint: Endpoint, environment: Environment) {
    this.#endpoint = endpoint;
    this.#environment = environment;
  }

  /** The response for the SDK to read. */
  async intercept(response: Response, context: ResponseContext): Promise<Response> {
    const { requestId } = context;
    const { ok, status, headers } = response;
    const type = headers.get("content-type")?.toLowerCase() ?? "";
    const isAnswer = ok && status !== 202 && status !== 204 && requestId !== undefined;
    // Servers send JSON as `text/plain`, or with no type at all.
    if (isAnswer && !/^text\/(?:event-stream|html)/.test(type)) return this.#replaceJson(response, requestId);
    const { body } = response;
    if (body && status >= 400) {
      const text = await readErrorBody(body);
      const error = this.#parse(text).find((message) => "error" in message);
      if (status === 400) this.#lastError = error;
      return new Response(text, { status, headers });
    }
    if (!body || !ok || status === 202) return response;
    return type.startsWith("text/event-stream") ? this.#replaceEvents(body, headers, context) : response;
  }

  restore(message: JSONRPCMessage): JSONRPCMessage {
    if ("error" in message)
      return this.#lastError && getResponseId(this.#lastError) === message.id ? this.#lastError : message;
    const { key } = ("result" in message ? message.result : message.params) ?? {};
    const stored = this.#messages.get(key);
    this.#messages.delete(key);
    return stored ?? message;
  }

  #parse(text: string, requestId?: RequestId): JSONRPCMessage[] {
    if (text) findTap(this.#endpoint, this.#environment)?.({ type: "received", text });
    return readMessages(text, this.#endpoint.name, requestId);
  }

  /** A response's placeholder is a response too, which tells the SDK that its stream need not be resumed. */
  #store(message: JSONRPCMessage): string {
    const key = ++this.#lastKey;
    this.#messages.set(key, message);
    const id = getResponseId(message);
    const placeholder = id === undefined ? { method: "stored", params: { key } } : { id, result: { key } };
    return JSON.stringify({ jsonrpc: "2.0", ...placeholder });
  }

  async #replaceJson(response: Response, requestId: RequestId): Promise<Response> {
    const { name, redactor } = this.#endpoint;
    const text = await readMessageBody(response, name).catch((error) => {
      if (error instanceof McpcmdError) throw error;
      throw new McpcmdError("CONNECTION_LOST", `The answer from ${name} was cut short.`).causedBy(error);
    });
    const messages = this.#parse(text, requestId);
    if (!messages.some((message) => getResponseId(message) === requestId)) {
      const shown = excerpt(text, redactor) || "an empty body";
      throw new McpcmdError("MCP_PROTOCOL_ERROR", `Server ${name} sent no MCP answer, but: ${shown}`);
    }
    return this.#jsonResponse(messages, response.headers);
  }

  #jsonResponse(messages: JSONRPCMessage[], original: Headers): Response {
    // The SDK reads no other header of an answer.
    const headers = {
      "content-type": "application/json",
      [SESSION_HEADER]: original.get(SESSION_HEADER) ?? "",
    };
    return new Response(`[${messages.map((message) => this.#store(message)).join()}]`, { headers });
  }

  async #replaceEvents(
    body: ReadableStream<Uint8Array>,
    headers: Headers,
    context: ResponseContext,
  ): Promise<Response> {
    const { requestId, lastEventId } = context;
    const reader = new EventReader(body, this.#endpoint.name);
    // The SDK takes long to set up a stream, and most need none: they hold only the answer, or nothing at all.
    let next: Promise<ParsedEvent[]> | undefined = this.#readEvents(reader, context);
    const first = await next.catch(() => []);
    if (context.isClosing?.()) return new Response(null, { headers });
    const [message, ...others] = first.flatMap(({ messages }) => messages);
    if (message && others.length === 0 && requestId !== undefined && getResponseId(message) === requestId) {
      this.#passOnRest(reader, context).catch(() => {});
      return this.#jsonResponse([message], headers);
    }

    const stream = new ReadableStream<Uint8Array>({
      start: (controller) => {
        // The SDK would not resume again after a resumed stream that brings no event.
        if (lastEventId) controller.enqueue(Buffer.from(formatEvent({ id: lastEventId, data: "" })));
      },
      pull: async (controller) => {
        const events = await (next ?? this.#readEvents(reader, context));
        next = undefined;
        if (events.length === 0) controller.close();
        else
          controller.enqueue(
            Buffer.from(events.map((event) => this.#formatPlaceholders(event, context)).join("")),
          );
      },
      cancel: () => reader.cancel(),
    });
    return new Response(stream, { headers });
  }

  async #readEvents(reader: EventReader, context: ResponseContext): Promise<ParsedEvent[]> {
    try {
      const events = await reader.read();
      if (events.length === 0) context.onStreamEnd?.();
      return events.map((event) => {
        if ((event.event ?? "message") !== "message" && !event.error) return { ...event, messages: [] };
        return { ...event, data: "", messages: this.#messagesIn(event, context) };
      });
    } catch (error) {
      reader.cancel();
      context.onStreamEnd?.();
      throw error;
    }
  }

  #messagesIn({ data, error }: ServerEvent, { requestId, onUnreadable }: ResponseContext): JSONRPCMessage[] {
    try {
      if (error) return answerForUnreadable(data, error);
      const messages = this.#parse(data, requestId);
      return messages.length > 0 ? messages : answerForInvalidJson(data, this.#endpoint.name);
    } catch (thrown) {
      onUnreadable(toMcpcmdError(thrown));
      return [];
    }
  }

  async #passOnRest(reader: EventReader, context: ResponseContext): Promise<void> {
    for (;;) {
      const events = await this.#readEvents(reader, context);
      if (events.length === 0) return context.onLateEnd?.();
      for (const message of events.flatMap(({ messages }) => messages)) context.onLateMessage?.(message);
    }
  }

  /** An event without a message still counts for its ID, from which a cut stream resumes. */
  #formatPlaceholders(event: ParsedEvent, { onServerRequest }: ResponseContext): string {
    if (event.messages.length === 0) return formatEvent(event);
    for (const message of event.messages) {
      const id = getRequestId(message);
      if (id !== undefined) onServerRequest?.(id);
    }
    return event.messages.map((message) => formatEvent({ ...event, data: this.#store(message) })).join("");
  }
}

/** A body of a known size needs no counting, and reading it whole is much cheaper than as a stream. */
function readMessageBody(response: Response, server: string): Promise<string> {
  const { headers } = response;
  const bytes = headers.has("content-encoding") ? undefined : headers.get("content-length");
  if ((bytes && Number(bytes) <= limits.messageBytes.max) || !response.body) return response.text();
  return readAllText(response.body, `A message from ${server}`, limits.messageBytes);
}

/** Reads only the start of an error's body. The SDK would read an endless one for ever. */
export async function readErrorBody(body: ReadableStream<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    for await (const chunk of body) {
      bytes += chunk.length;
      chunks.push(chunk);
      if (bytes > ERROR_BODY_BYTES) break;
    }
  } catch {
    // The body was cut short, but the status is enough to report.
  }
  return Buffer.concat(chunks).toString();
}
