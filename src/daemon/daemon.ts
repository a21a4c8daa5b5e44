import { chmodSync } from "node:fs";
import { basename } from "node:path";
import { createEnvironment, type Environment } from "../base/environment.ts";
import { version } from "../base/version.ts";
import { fileStamp } from "../platform/files.ts";
import type { DaemonAddress } from "./address.ts";
import { memoryChannel } from "./channel.ts";
import { type CallRunner, ClientHandler, type DaemonServices } from "./client-handler.ts";
import { ConnectionPool } from "./connection-pool.ts";
import { type ClientListener, DaemonClient } from "./daemon-client.ts";
import { JsonSocket, type Listener, type Socket } from "./json-socket.ts";
import type { ClientMessage, DaemonMessage, DaemonStatus, Lease } from "./protocol.ts";
import { reportTreesToReaper } from "./reaper.ts";

const SWEEP_MS = 1000;
/** How long a daemon that holds nothing waits for a command, such as the one that started it. */
const UNUSED_MS = 3000;

/** Runs this process as the keep-alive process, until it is idle or told to stop. */
export async function runDaemon(
  socketPath: string,
  self: Environment["self"],
  runCall: CallRunner,
): Promise<void> {
  const listen =
    process.platform === "win32" ? (await import("./named-pipe.ts")).listenOnPipe : listenOnSocket;
  const daemon = new Daemon(socketPath, listen, createEnvironment({ self }), runCall);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => daemon.stop());
  await daemon.ended;
}

function listenOnSocket(path: string, open: (socket: Socket) => void): Listener {
  const listener = Bun.listen({ unix: path, socket: { ...JsonSocket.handlers, open } });
  chmodSync(path, 0o600);
  return listener;
}

/** The keep-alive process: it listens for commands, and ends when it has nothing left to hold. */
class Daemon implements DaemonServices {
  readonly pool: ConnectionPool;
  readonly runCall: CallRunner;
  readonly #path: string;
  readonly #listener: Listener;
  readonly #clients = new Set<ClientHandler>();
  readonly #end = Promise.withResolvers<void>();
  /** Resolves when no server is left, and the process may exit. */
  readonly ended: Promise<void> = this.#end.promise;
  readonly #startedAt = new Date();
  readonly #executable = fileStamp(process.execPath);
  readonly #socket: string | undefined;
  #lastDisconnectAt = Date.now();
  #isRetired = false;

  constructor(path: string, listen: typeof listenOnSocket, environment: Environment, runCall: CallRunner) {
    this.#path = path;
    this.runCall = runCall;
    this.pool = new ConnectionPool(environment);
    if (environment.self) reportTreesToReaper(environment.self);
    this.#listener = listen(
      path,
      (socket) =>
        void this.#clients.add(new ClientHandler((listener) => new JsonSocket(socket, listener), this)),
    );
    this.#socket = fileStamp(path);
    setInterval(() => this.#sweep(), SWEEP_MS);
  }

  isCurrent(clientVersion: string): boolean {
    return !this.#isRetired && clientVersion === version && fileStamp(process.execPath) === this.#executable;
  }

  holds({ socketName }: DaemonAddress, lease: Lease): boolean {
    return socketName === basename(this.#path) && this.pool.holds(lease);
  }

  connectToSelf(listener: ClientListener): DaemonClient {
    const [daemonEnd, clientEnd] = memoryChannel<ClientMessage, DaemonMessage>();
    this.#clients.add(new ClientHandler(daemonEnd, this));
    return new DaemonClient(clientEnd, listener);
  }

  onDisconnect(client: ClientHandler): void {
    this.#clients.delete(client);
    this.#lastDisconnectAt = Date.now();
    if (this.#isRetired && this.#clients.size === 0) this.stop();
  }

  status(): DaemonStatus {
    return {
      pid: process.pid,
      version,
      socket: this.#path,
      startedAt: this.#startedAt.toISOString(),
      memoryBytes: process.memoryUsage.rss(),
      connections: this.pool.statuses(),
    };
  }

  async stop(): Promise<string[]> {
    this.retire();
    const names = await this.pool.close();
    // Lets the last replies be sent first.
    setImmediate(this.#end.resolve);
    return names;
  }

  /** Stops listening, so that another daemon can start. Commands that are under way finish first. */
  retire(): Promise<void> {
    // Stopping removes the socket's file, which by now may be another daemon's.
    if (!this.#isRetired && this.#ownsSocket()) this.#listener.stop();
    this.#isRetired = true;
    return this.pool.retire();
  }

  #ownsSocket(): boolean {
    return fileStamp(this.#path) === this.#socket;
  }

  #sweep(): void {
    this.pool.sweep();
    // Without its socket, as when the home folder has been deleted, nobody could even tell it to stop.
    if (!this.#isRetired && !this.#ownsSocket()) this.retire();
    const isUnused = this.pool.isEmpty && Date.now() - this.#lastDisconnectAt > UNUSED_MS;
    if (this.#clients.size === 0 && (this.#isRetired || isUnused)) this.stop();
  }
}
