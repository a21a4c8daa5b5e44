import type { Environment } from "../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { abortReason, timeLeftMs, untilAborted, waitAtMost } from "../base/waiting.ts";
import type { Connection, RequestOptions, ServerInfo, WatchOptions } from "../client/connection.ts";
import type { Endpoint } from "../registry/endpoint.ts";
import type { Channel, OpenChannel } from "./channel.ts";
import { JsonSocket, type Socket } from "./json-socket.ts";
import {
  type ClientMessage,
  type DaemonMessage,
  type DaemonRequest,
  type DaemonResults,
  packError,
  unpackError,
} from "./protocol.ts";

// Longer than it takes to end a process tree that ignores SIGTERM.
const CANCEL_MS = 5000;
/** How long an aborted call waits to learn whether the daemon had sent it. */
const OUTCOME_MS = 250;

/** Gets what the daemon says beside its replies. */
export type ClientListener = Pick<Environment, "notice" | "debug" | "tap">;

type CallOptions = Partial<RequestOptions & WatchOptions> & { onWritten?(): void };

/** A command's end of the socket to a daemon. After an `open` request, it stands for the daemon's connection. */
export class DaemonClient implements Connection {
  readonly isKept = true;
  info!: ServerInfo;
  endpoint?: Endpoint;
  onNotification: Connection["onNotification"];
  readonly closed = Promise.withResolvers<void>();
  readonly #channel: Channel<ClientMessage>;
  readonly #listener: ClientListener;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown> & CallOptions>();
  #failure?: McpcmdError;
  /** Why the socket was closed. Making an error takes long enough to show in a kept call, and few callers ask. */
  #closeMessage?: string;
  #following?: Promise<void>;
  #lastId = 0;

  constructor(open: OpenChannel<DaemonMessage, ClientMessage>, listener: ClientListener) {
    this.#listener = listener;
    this.#channel = open({
      onMessage: (message) => this.#receive(message),
      onUnreadable: (error) => this.#fail(error),
      onClose: () => {
        this.#closeMessage ??= "The keep-alive process has ended.";
        this.#fail();
        this.closed.resolve();
      },
    });
  }

  get failure(): McpcmdError | undefined {
    if (this.#closeMessage) this.#failure ??= new McpcmdError("CONNECTION_LOST", this.#closeMessage);
    return this.#failure;
  }

  /** Gives `undefined` if nothing listens there. */
  static async connect(path: string, environment: Environment): Promise<DaemonClient | undefined> {
    let client: DaemonClient | undefined;
    const open = (socket: Socket): void => {
      client = new DaemonClient((listener) => new JsonSocket(socket, listener), environment);
    };
    await connectSocket(path, open).catch(() => {});
    return client;
  }

  /** An abort asks the daemon to give up, and its reply is awaited. A broken socket rejects with `failure`. */
  async call<Type extends DaemonRequest["type"]>(
    request: DaemonRequest & { type: Type },
    options: CallOptions = {},
  ): Promise<DaemonResults[Type]> {
    const { signal = new AbortController().signal } = options;
    if (signal.aborted || this.failure) throw this.failure ?? abortReason(signal);
    const id = ++this.#lastId;
    const pending = { ...options, ...Promise.withResolvers<unknown>() };
    const cancel = (): void => {
      this.#channel.send({ type: "cancel", id, reason: packError(abortReason(signal)) });
      waitAtMost(CANCEL_MS, pending.promise).then(() => pending.reject(abortReason(signal)));
    };
    this.#pending.set(id, pending);
    signal.addEventListener("abort", cancel);
    this.#channel.send({ ...request, id, timeLeftMs: timeLeftMs(signal) }, options.onWritten);
    return pending.promise.finally(() => {
      this.#pending.delete(id);
      signal.removeEventListener("abort", cancel);
    }) as Promise<DaemonResults[Type]>;
  }

  async request(method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject> {
    const { signal, onProgress, onRequest, inputSchema, singlePage } = options;
    if (signal.aborted) throw abortReason(signal);
    const handles = { progress: Boolean(onProgress), requests: Boolean(onRequest) };
    let isWritten = false;
    const onWritten = (): void => {
      isWritten = true;
    };
    const request = { type: "request", method, params, inputSchema, singlePage, handles } as const;
    const reply = this.call(request, { ...options, onWritten });
    try {
      return await untilAborted(reply, signal);
    } catch (thrown) {
      if (method !== "tools/call") throw thrown;
      const error = toMcpcmdError(thrown);
      const mayHaveRun =
        error === this.failure ? isWritten : signal.aborted && !(await wasAbortedUnsent(reply, error));
      throw mayHaveRun ? error.with({ outcome: "unknown" }) : error;
    }
  }

  recallTools(name?: string): Promise<JsonObject[] | undefined> {
    // A broken socket is reported by the request that follows.
    return this.call({ type: "recall", name }).catch(() => undefined);
  }

  followLists(): Promise<void> {
    this.#following ??= this.call({ type: "follow-lists" }).catch(() => undefined);
    return this.#following;
  }

  watch(uri: string, options: WatchOptions): Promise<never> {
    return untilAborted(this.call({ type: "watch", uri }, options), options.signal);
  }

  /** Leaves the server running. Waits for cancelled requests to end, so that the next command does not meet them. */
  async close(): Promise<void> {
    const replies = [...this.#pending.values()].map(({ promise }) => promise);
    if (replies.length > 0) await waitAtMost(CANCEL_MS, Promise.allSettled(replies));
    this.disconnect();
  }

  disconnect(): void {
    this.#closeMessage ??= "The connection was closed.";
    this.#channel.close();
  }

  #receive(message: DaemonMessage): void {
    const pending = "id" in message ? this.#pending.get(message.id) : undefined;
    if (message.type === "result") pending?.resolve(message.result);
    else if (message.type === "error") pending?.reject(unpackError(message.error));
    else if (message.type === "failure") this.#failure = this.failure ?? unpackError(message.error);
    else if (message.type === "secrets") this.endpoint?.redactor.add({ secrets: message.secrets });
    else if (message.type === "notice" || message.type === "debug")
      this.#listener[message.type]?.(message.text);
    else if (message.type === "notification") this.onNotification?.(message.notification);
    else if (message.type === "tap" && this.endpoint) this.#listener.tap?.(message.event, this.endpoint);
    else if (message.type === "ready") pending?.onReady?.();
    else if (!pending || pending.signal?.aborted) return;
    else if (message.type === "progress") pending.onProgress?.(message.progress);
    else if (message.type === "update") pending.onUpdate?.(message.update);
    else if (message.type === "server-request") {
      const { key, method, params } = message;
      pending
        .onRequest?.(method, params)
        .then((response) => this.#channel.send({ type: "response", key, response }));
    }
  }

  #fail(error?: McpcmdError): void {
    this.#failure ??= error;
    for (const { reject } of this.#pending.values()) reject(this.failure);
  }
}

async function connectSocket(path: string, open: (socket: Socket) => void): Promise<unknown> {
  if (process.platform === "win32") return (await import("./named-pipe.ts")).connectToPipe(path, open);
  if (!globalThis.Bun) return (await import("./node-socket.ts")).connectWithNodeNet(path, open);
  // When it first has nothing to do, Bun starts a thread. This puts that off until the request has been sent.
  setImmediate(() => {});
  return Bun.connect({ unix: path, socket: { ...JsonSocket.handlers, open } });
}

/** The daemon replies to an abort with its reason, and adds an `outcome` if it had sent the call. */
async function wasAbortedUnsent(reply: Promise<unknown>, reason: McpcmdError): Promise<boolean> {
  const failure = reply.then(() => undefined, toMcpcmdError);
  const error = await Promise.race([failure, waitAtMost(OUTCOME_MS, failure)]);
  return error?.code === reason.code && error.details.outcome === undefined;
}
