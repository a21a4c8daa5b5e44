import type { Environment } from "../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { Redactor } from "../base/redaction/redactor.ts";
import { noteTimeLeft } from "../base/waiting.ts";
import type { ClientResponse, Progress, RequestHandler, ServerNotification } from "../client/connection.ts";
import { type DaemonAddress, mountNamespace } from "./address.ts";
import type { Channel, OpenChannel } from "./channel.ts";
import type { ConnectionPool } from "./connection-pool.ts";
import type { ClientListener, DaemonClient } from "./daemon-client.ts";
import { EventQueue } from "./event-queue.ts";
import type { ConnectionUser, PooledConnection } from "./pooled-connection.ts";
import {
  type ClientMessage,
  type DaemonMessage,
  type DaemonRequest,
  type DaemonResults,
  type DaemonStatus,
  type Lease,
  packError,
  unpackError,
} from "./protocol.ts";

/** The command that has delegated a call. */
export interface DelegatingCommand extends Pick<Environment, "signal" | "notice"> {
  onProgress(progress: Progress): void;
  onRequest: RequestHandler;
  /** Tells the command which server was found. It must know this before the call is sent. */
  onServer(server: JsonObject): void;
  /** Accepts the call, and gives a client within this process, if this daemon holds the connection. */
  accept(address: DaemonAddress, lease: Lease): DaemonClient | undefined;
}

/** Makes a delegated call. It needs the registry, and so comes from a higher layer. */
export type CallRunner = (call: unknown, command: DelegatingCommand) => Promise<DaemonResults["call"]>;

/** What a handler needs of the daemon. */
export interface DaemonServices {
  readonly pool: ConnectionPool;
  readonly runCall: CallRunner;
  /** Whether this daemon may serve a command of that version. */
  isCurrent(version: string): boolean;
  holds(address: DaemonAddress, lease: Lease): boolean;
  connectToSelf(listener: ClientListener): DaemonClient;
  retire(): Promise<void>;
  status(): DaemonStatus;
  stop(): Promise<string[]>;
  onDisconnect(client: ClientHandler): void;
}

/** The daemon's end of one command's socket. */
export class ClientHandler implements ConnectionUser {
  debug: Environment["debug"];
  tap: Environment["tap"];
  redactor?: Redactor;
  readonly #channel: Channel<DaemonMessage>;
  readonly #daemon: DaemonServices;
  readonly #running = new Map<number, AbortController>();
  readonly #awaitedResponses = new Map<number, (response: ClientResponse) => void>();
  readonly #sentSecrets = new Set<string>();
  readonly #events = new EventQueue((message, onWritten) => this.#send(message, onWritten));
  #lastKey = 0;
  #connection?: PooledConnection;

  constructor(open: OpenChannel<ClientMessage, DaemonMessage>, daemon: DaemonServices) {
    this.#daemon = daemon;
    this.#channel = open({
      onMessage: (message) => {
        if (message.type === "cancel") this.#running.get(message.id)?.abort(unpackError(message.reason));
        else if (message.type === "response") this.#awaitedResponses.get(message.key)?.(message.response);
        else this.#serve(message.id, message, message.timeLeftMs);
      },
      onUnreadable: (error) => {
        this.#send({ type: "failure", error: packError(error) });
        this.#channel.close();
      },
      onClose: () => {
        for (const controller of this.#running.values()) controller.abort();
        this.#connection?.leave(this);
        daemon.onDisconnect(this);
      },
    });
  }

  notice(text: string): void {
    this.#events.push({ type: "notice", text });
  }

  notify(notification: ServerNotification): void {
    this.#events.push({ type: "notification", notification });
  }

  /** A new secret is sent ahead of the first message that could quote it. */
  #send(message: DaemonMessage, onWritten?: () => void): number {
    const secrets = this.redactor?.sources.secrets.filter((secret) => !this.#sentSecrets.has(secret)) ?? [];
    if (secrets.length > 0) this.#channel.send({ type: "secrets", secrets });
    for (const secret of secrets) this.#sentSecrets.add(secret);
    return this.#channel.send(message, onWritten);
  }

  async #serve(id: number, request: DaemonRequest, timeLeftMs: number | null): Promise<void> {
    const controller = new AbortController();
    if (timeLeftMs) noteTimeLeft(controller.signal, timeLeftMs);
    this.#running.set(id, controller);
    try {
      const run = (): Promise<unknown> => this.#run(id, request, controller.signal);
      const result = await (this.#connection ? this.#connection.tap.sendFor(this, run) : run());
      this.#send({ type: "result", id, result });
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      const closeReason = this.#connection?.closeReason;
      if (closeReason) this.#send({ type: "failure", error: packError(closeReason) });
      this.#send({ type: "error", id, error: packError(closeReason?.with(error.details) ?? error) });
    } finally {
      this.#running.delete(id);
    }
  }

  async #run(id: number, request: DaemonRequest, signal: AbortSignal): Promise<unknown> {
    if (request.type === "status") return this.#daemon.status();
    if (request.type === "open") return this.#open(request, signal);
    if (request.type === "call") return this.#call(id, request, signal);
    if (request.type === "stop")
      return request.server === undefined ? this.#daemon.stop() : this.#daemon.pool.close(request.server);
    const opened = this.#connection?.opened;
    if (!opened) throw new McpcmdError("INTERNAL_ERROR", "No connection has been opened.");
    if (request.type === "recall") return opened.connection.recallTools(request.name);
    if (request.type === "follow-lists") return opened.connection.followLists();
    if (request.type === "watch") {
      return opened.watches.watch(request.uri, {
        signal,
        onReady: () => this.#send({ type: "ready", id }),
        onUpdate: (update) => this.#events.push({ type: "update", id, update }),
      });
    }
    const { method, params, inputSchema, singlePage, handles } = request;
    const prefetched = this.#connection?.takePrefetched(this, method);
    if (prefetched && !singlePage) return prefetched;
    const onProgress = (progress: Progress): void => this.#events.push({ type: "progress", id, progress });
    return opened.calls.request(this, method, params, {
      signal,
      inputSchema,
      singlePage,
      onProgress: handles.progress ? onProgress : undefined,
      onRequest: handles.requests ? this.#forwardRequest.bind(this, id) : undefined,
    });
  }

  async #open(request: DaemonRequest & { type: "open" }, signal: AbortSignal): Promise<unknown> {
    if (!this.#daemon.isCurrent(request.version)) {
      await this.#daemon.retire();
      return "retired";
    }
    if (request.handles.debug) this.debug = (text) => this.#events.push({ type: "debug", text });
    if (request.handles.tap) this.tap = (event) => this.#events.push({ type: "tap", event });
    const endpoint = { ...request.lease.endpoint, redactor: new Redactor(request.secrets) };
    this.#connection = await this.#daemon.pool.join({ ...request.lease, endpoint }, this, signal);
    // If the command disconnected meanwhile, `onClose` had no connection to leave yet.
    if (signal.aborted) this.#connection.leave(this);
    return { info: this.#connection.opened?.connection.info, cwd: this.#connection.status().cwd };
  }

  async #call(id: number, request: DaemonRequest & { type: "call" }, signal: AbortSignal): Promise<unknown> {
    // A session's command may be in a sandbox, where the same paths lead to other files.
    const seesSameFiles = request.mountNamespace === mountNamespace;
    if (!seesSameFiles || !this.#daemon.isCurrent(request.version)) return "declined";
    const notice = (text: string): void => this.notice(text);
    return this.#daemon.runCall(request.call, {
      signal,
      notice,
      onProgress: (progress) => this.#events.push({ type: "progress", id, progress }),
      onRequest: this.#forwardRequest.bind(this, id),
      onServer: (server) => void this.#send({ type: "update", id, update: server }),
      accept: (address, lease) => {
        if (!this.#daemon.holds(address, lease)) return undefined;
        // The clock is read after the sending, so a command that has heard nothing by then knows that nothing runs.
        this.#send({ type: "ready", id });
        return Date.now() < request.acceptBy ? this.#daemon.connectToSelf({ notice }) : undefined;
      },
    });
  }

  #forwardRequest(id: number, method: string, params: JsonObject): Promise<ClientResponse> {
    const key = ++this.#lastKey;
    const response = new Promise<ClientResponse>((resolve) => this.#awaitedResponses.set(key, resolve));
    this.#send({ type: "server-request", id, key, method, params });
    return response.finally(() => this.#awaitedResponses.delete(key));
  }
}
