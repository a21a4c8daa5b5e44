import type { Environment } from "../base/environment.ts";
import { changedCredentials, connectionKey } from "../client/connection-key.ts";
import { type ConnectionUser, PooledConnection } from "./pooled-connection.ts";
import type { ConnectionStatus, Lease } from "./protocol.ts";

/** A loop over a thousand folders must not leave a thousand servers running. */
const MAX_CONNECTIONS = 64;

/** A daemon's connections: which command gets which, and when each is closed. */
export class ConnectionPool {
  readonly #environment: Environment;
  readonly #byKey = new Map<string, PooledConnection>();
  /** Includes retired connections, until they have closed. */
  readonly #all = new Set<PooledConnection>();

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  get isEmpty(): boolean {
    return this.#byKey.size === 0 && this.#all.size === 0;
  }

  /** Whether a connection for this definition is open. */
  holds(lease: Lease): boolean {
    const pooled = this.#byKey.get(this.#keyOf(lease));
    return pooled?.opened !== undefined && pooled.isReusable;
  }

  /** The connection for this definition, opened unless a working one exists. The user must `leave` it. */
  async join(lease: Lease, user: ConnectionUser, signal: AbortSignal): Promise<PooledConnection> {
    const key = this.#keyOf(lease);
    for (let pooled = this.#byKey.get(key); pooled?.isReusable; pooled = this.#byKey.get(key)) {
      if (await pooled.rejoin(lease, user, signal)) return pooled;
    }
    const { endpoint } = lease;
    const { name, transport } = endpoint;
    const cause = this.#byKey.get(key)?.redactedFailure;
    if (cause) user.notice(`Keep-alive: the last connection was lost. ${cause}`);
    const pooled = this.#open(key, lease);
    await pooled.join(lease, user, signal);
    const action = transport === "stdio" ? "started a fresh server for" : "opened a fresh connection to";
    // A session's later commands run anywhere, and the server's relative paths still start here.
    const folder = lease.session && endpoint.transport === "stdio" ? `, in ${endpoint.cwd}` : "";
    user.notice(
      `${lease.session ? `Session ${lease.session.name}` : "Keep-alive"}: ${action} ${name}${folder}.`,
    );
    const isOther = (other: PooledConnection): boolean =>
      other !== pooled && other.isReusable && other.lease.serverId === lease.serverId;
    const earlier = lease.session && this.#all.values().find(isOther);
    if (earlier) {
      const changed = changedCredentials(earlier.lease.endpoint, endpoint).join(", ");
      const advice = changed && ` To reach it, set ${changed} as it was then.`;
      user.notice(
        `The session's earlier ${name} has another definition or other credentials, and is kept apart.${advice}`,
      );
    }
    return pooled;
  }

  statuses(): ConnectionStatus[] {
    return [...this.#byKey.values()]
      .filter((pooled) => pooled.isReusable || pooled.failure)
      .map((pooled) => pooled.status());
  }

  /** Closes what has been idle too long. A lost connection stays listed as long, to tell the next command why. */
  sweep(): void {
    for (const [key, pooled] of this.#byKey) {
      const isExpired = pooled.idleMs > pooled.lease.idleMs;
      if (isExpired || pooled.failure) pooled.retire();
      if (isExpired || !(pooled.isReusable || pooled.failure)) this.#byKey.delete(key);
    }
  }

  /** Closes each connection as soon as no command uses it. Waits for those that none uses now. */
  async retire(): Promise<void> {
    await Promise.all([...this.#all].map((pooled) => pooled.retire()));
  }

  /** Closes one server's connections, or all, even under a running call. Gives their servers' names. */
  async close(server?: string): Promise<string[]> {
    const matches = ({ lease }: PooledConnection): boolean =>
      server === undefined || server === lease.endpoint.name || server === lease.serverId;
    const closing = [...this.#all].filter(matches);
    for (const [key, pooled] of this.#byKey) if (matches(pooled)) this.#byKey.delete(key);
    await Promise.all(closing.map((pooled) => pooled.close()));
    return closing.map(({ lease }) => lease.endpoint.name);
  }

  #keyOf({ session, endpoint }: Lease): string {
    return session?.key ?? connectionKey(endpoint, this.#environment);
  }

  #open(key: string, lease: Lease): PooledConnection {
    const others = [...this.#byKey.values()].filter((pooled) => pooled.isReusable);
    const { origin } = lease;
    const edited = others.filter(
      ({ lease: { origin: old } }) => old?.place === origin?.place && old?.text !== origin?.text,
    );
    const surplus = others
      .filter((pooled) => pooled.idleMs > 0)
      .sort((a, b) => b.idleMs - a.idleMs)
      .slice(0, Math.max(0, others.length + 1 - MAX_CONNECTIONS));
    // These close first: the new server may need a port or a lock that one of them has.
    const closing = Promise.all([this.#byKey.get(key), ...edited, ...surplus].map((old) => old?.retire()));

    const pooled = new PooledConnection(lease, this.#environment, closing, () => this.#all.delete(pooled));
    this.#byKey.set(key, pooled);
    this.#all.add(pooled);
    return pooled;
  }
}
