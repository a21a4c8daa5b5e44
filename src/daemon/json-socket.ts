import { toMcpcmdError } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { limits } from "../base/limits.ts";
import { collectGarbageBeforePrint } from "../base/memory.ts";
import { LineSplitter } from "../base/streams.ts";
import { unrefIfAsked } from "../platform/idle-handles.ts";
import type { Channel, ChannelListener } from "./channel.ts";

const SUBJECT = "A message through the keep-alive process";
// The real limit is applied where a message enters mcpcmd. This leaves room for what is wrapped around it.
const LINE_LIMIT = { ...limits.messageBytes, max: limits.messageBytes.max * 1.5 };

/** The part of Bun's socket that is used. Bun's own types clash with Deno's, in programs that import the library. */
export interface Socket {
  data: JsonSocket<never, never>;
  write(bytes: Uint8Array): number;
  end(): void;
  terminate(): void;
  unref?(): void;
}

/** Accepts connections at a path. Stopping it removes the file there. */
export interface Listener {
  stop(): void;
}

/** Lines of exact JSON over a socket. It uses Bun's sockets, because loading node:net takes longer than a call. */
export class JsonSocket<In, Out> implements Channel<Out> {
  readonly #socket: Socket;
  readonly #listener: ChannelListener<In>;
  readonly #unsent: { bytes: Uint8Array; onWritten?: () => void }[] = [];
  #lines: LineSplitter | undefined = new LineSplitter(SUBJECT, LINE_LIMIT);

  /** The handlers for a socket whose `data` is its `JsonSocket`. */
  static readonly handlers = {
    data: ({ data: owner }: Socket, chunk: Uint8Array): void => owner.#read(chunk),
    drain: ({ data: owner }: Socket): void => owner.#flush(),
    close: ({ data: owner }: Socket): void => owner.#listener.onClose(),
    error: (socket: Socket): void => socket.terminate(),
  };

  constructor(socket: Socket, listener: ChannelListener<In>) {
    this.#socket = socket;
    this.#listener = listener;
    socket.data = this;
    unrefIfAsked(socket);
  }

  send(message: Out, onWritten?: () => void): number {
    collectGarbageBeforePrint();
    const bytes = new TextEncoder().encode(`${JSON.stringify(message)}\n`);
    if (this.#unsent.push({ bytes, onWritten }) === 1) this.#flush();
    return bytes.length;
  }

  close(): void {
    this.#socket.end();
  }

  #flush(): void {
    for (let next = this.#unsent[0]; next; next = this.#unsent[0]) {
      next.bytes = next.bytes.subarray(Math.max(0, this.#socket.write(next.bytes)));
      if (next.bytes.length > 0) return;
      this.#unsent.shift()?.onWritten?.();
    }
  }

  #read(chunk: Uint8Array): void {
    try {
      for (const line of this.#lines?.push(chunk) ?? [])
        this.#listener.onMessage(parseJson(line, SUBJECT) as In);
    } catch (error) {
      this.#lines = undefined;
      this.#listener.onUnreadable(toMcpcmdError(error));
    }
  }
}
