import { type Environment, isSwitchedOn } from "../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import { shellLine } from "../base/shell.ts";
import type { Connector } from "../client/connection.ts";
import { connectDirectly } from "../client/direct.ts";
import type { Offers } from "../client/offers.ts";
import type { CallOptions } from "../client/options.ts";
import type { Session } from "../client/session.ts";
import { SessionPool } from "../client/session-pool.ts";
import { socketPaths } from "../daemon/address.ts";
import type { FindDaemon } from "../daemon/connect.ts";
import type { DaemonQuery } from "../daemon/control.ts";
import type { ConnectionStatus } from "../daemon/protocol.ts";
import type { Purpose } from "../registry/failover.ts";
import type { Registry } from "../registry/registry.ts";
import type { Server } from "../registry/server.ts";
import type { AppOptions } from "./options.ts";
import { createRegistry } from "./registry.ts";

const IDLE_SECONDS = 30 * 60;
/** A keep-alive process that is busy or stuck must not hold up a call that does not use it. */
const MENTION_MS = 500;

/** The two ways to a server. The keep-alive process has its own, for the calls that it makes itself. */
interface Routes {
  connectDirectly: Connector;
  findDaemon?: FindDaemon;
}

export function createSessionPool(
  registry: Registry,
  environment: Environment,
  options: AppOptions & Offers,
  routes: Routes = { connectDirectly },
): SessionPool {
  if (options.session === "") throw new McpcmdError("USAGE_ERROR", "A session needs a name.");
  if (options.session && options.keepAlive === false)
    throw new McpcmdError("USAGE_ERROR", "A session needs keep-alive, so that cannot be switched off.");
  return new AppSessionPool(registry, environment, options, routes);
}

/** A pool that knows what the keep-alive process holds. */
class AppSessionPool extends SessionPool {
  readonly #environment: Environment;
  readonly #options: AppOptions;
  /** By server ID. */
  readonly #mentions = new Map<string, Promise<void>>();

  constructor(registry: Registry, environment: Environment, options: AppOptions & Offers, routes: Routes) {
    super(registry, environment, {
      ...options,
      connectorFor: (server, call) =>
        usesKeepAlive(server, call, options, environment)
          ? keepAliveConnector(server, options, environment, routes)
          : routes.connectDirectly,
      amendError: async (error, server) =>
        (await import("./remediation.ts")).withExactRemediation(error, server, {
          registry,
          environment,
          options,
        }),
    });
    this.#environment = environment;
    this.#options = options;
  }

  override async open(target: string | Server, purpose?: Purpose, call: CallOptions = {}): Promise<Session> {
    const session = await super.open(target, purpose, call).catch(async (error: unknown) => {
      const isElsewhere = this.#options.session && toMcpcmdError(error).code === "SERVER_NOT_FOUND";
      const server = isElsewhere && (await this.#findInSessionFolder(target));
      if (!server) throw error;
      return super.open(server, purpose, call);
    });
    if (purpose === "call" && !usesKeepAlive(session.server, call, this.#options, this.#environment))
      this.#mentions.getOrInsertComputed(session.server.id, () =>
        this.#mentionKeptConnection(session.server),
      );
    return session;
  }

  override async close(): Promise<void> {
    await Promise.all([super.close(), ...this.#mentions.values()]);
  }

  /** A project's server is unknown in other folders, so it is looked up where the session first found it. */
  async #findInSessionFolder(target: string | Server): Promise<Server | undefined> {
    const { session, trustProject } = this.#options;
    const held = await keptConnections(this.#environment, { session });
    const kept = held.find(({ server, serverId }) => target === server || target === serverId);
    if (!kept?.sessionFolder) return undefined;
    const there = { ...this.#environment, cwd: kept.sessionFolder };
    return createRegistry(there, { trustProject }, async () => []).find(kept.serverId);
  }

  /** Whoever forgets the flag would otherwise take a fresh server's empty state for the kept one's. */
  async #mentionKeptConnection({ id, name }: Server): Promise<void> {
    // The call goes first, and this is done while it waits for its server.
    await new Promise(setImmediate);
    const held = await keptConnections(this.#environment, { timeoutMs: MENTION_MS }).catch(() => []);
    const flags = held
      .filter(({ serverId, status }) => serverId === id && status !== "lost")
      .map(({ session }) => (session === undefined ? "--keep-alive" : shellLine(["--session", session])));
    if (flags.length === 0) return;
    const choices = [...new Set(flags)].join(" or ");
    this.#environment.notice(
      `This call does not use the kept connection to ${name}. To use it, add ${choices}.`,
    );
  }
}

async function keptConnections(environment: Environment, query: DaemonQuery): Promise<ConnectionStatus[]> {
  if (socketPaths(environment).length === 0) return [];
  const { daemonStatuses } = await import("../daemon/control.ts");
  return (await daemonStatuses(environment, query)).flatMap(({ connections }) => connections);
}

/** The options decide. Without them, a "no" from either the variable or the definition beats the other's "yes". */
function usesKeepAlive(
  { config }: Server,
  { prefersKeepAlive = false }: CallOptions,
  { keepAlive, session }: AppOptions,
  { variables }: Environment,
): boolean {
  if (session !== undefined) return true;
  if (keepAlive !== undefined) return keepAlive;
  if (config.keepAlive === false) return false;
  return variables.MCPCMD_KEEP_ALIVE
    ? isSwitchedOn(variables.MCPCMD_KEEP_ALIVE)
    : (config.keepAlive ?? prefersKeepAlive);
}

function keepAliveConnector(
  server: Server,
  { session }: AppOptions,
  { variables }: Environment,
  { findDaemon }: Routes,
): Connector {
  const text = variables.MCPCMD_IDLE_SECONDS;
  const idleSeconds = text ? Number(text) : IDLE_SECONDS;
  if (!(idleSeconds > 0 && Number.isFinite(idleSeconds))) {
    throw new McpcmdError("USAGE_ERROR", `MCPCMD_IDLE_SECONDS takes a number above 0, not "${text}".`);
  }
  return async (endpoint, ...rest) => {
    const { connectThroughDaemon } = await import("../daemon/connect.ts");
    return connectThroughDaemon(
      { server, endpoint, idleMs: idleSeconds * 1000, session, findDaemon },
      ...rest,
    );
  };
}
