import type { App } from "../../app/app.ts";
import type { JsonObject } from "../../base/json.ts";
import { waitAtMost } from "../../base/waiting.ts";
import { type ListMethod, rpcCodes } from "../../client/connection.ts";
import { describeFailure, type Notify, rpcError } from "../responder.ts";
import { Callers } from "./callers.ts";
import { servedName, splitName } from "./names.ts";
import { Upstream, type UpstreamOptions } from "./upstream.ts";

/** How long a slow server may hold up the others' lists. */
export const LIST_MS = 4000;
/** A server that is served alone holds up no other, but hosts wait only about ten seconds for a handshake. */
const ALONE_MS = 8000;

export interface Listed {
  upstream: Upstream;
  item: JsonObject;
}

/** All served servers, and the way from a served name back to one of them. */
export class Upstreams {
  readonly all: readonly Upstream[];
  /** The server that passes through under its own names, if there is one. */
  readonly alone: Upstream | undefined;
  /** Resolves when every server is up or down, or has had its time. */
  readonly started: Promise<void>;
  readonly callers: Callers;
  readonly #startedAt = performance.now();

  constructor(servers: readonly UpstreamOptions[], app: App, notify: Notify) {
    this.callers = new Callers(app.environment.notice);
    this.all = servers.map((options) => new Upstream(options, app, notify, this.callers));
    this.alone = this.all.find(({ prefix }) => prefix === undefined);
    this.started = waitAtMost(
      this.alone ? ALONE_MS : LIST_MS,
      Promise.all(this.all.map(({ started }) => started)),
    );
  }

  /** Which servers cannot be used, and why, in words for a model. */
  get outages(): string[] {
    return this.all.flatMap(({ label, failure }) =>
      failure ? `The server ${label} is not available. ${describeFailure(failure)}` : [],
    );
  }

  async list(method: ListMethod): Promise<Listed[]> {
    const listOne = async (upstream: Upstream): Promise<Listed[]> => {
      // One that is still starting has had part of its time already.
      const spentMs = upstream.info ? 0 : performance.now() - this.#startedAt;
      const items = await upstream.list(method, this.alone ? 60_000 : Math.max(LIST_MS - spentMs, 0));
      return items.map((item) => ({ upstream, item }));
    };
    return (await Promise.all(this.all.map(listOne))).flat();
  }

  /** A list of tools or prompts under their served names. `name` is the server's own. */
  async listNamed(method: ListMethod): Promise<(Listed & { name: string })[]> {
    const named = (await this.list(method)).map(({ upstream, item }) => {
      const name = String(item.name);
      return { upstream, name, item: { ...item, name: nameOn(upstream, name) } };
    });
    // A server can give one of its tools the abridged name of another. `find` takes the former.
    const groups = Map.groupBy(named, ({ item }) => item.name).values();
    return [...groups].flatMap(
      (group) => group.find(({ item, name }) => item.name.endsWith(name)) ?? group.slice(0, 1),
    );
  }

  /** The server and its own name for a served tool or prompt. */
  async find(method: ListMethod, served: string): Promise<{ upstream: Upstream; name: string }> {
    if (this.alone) return { upstream: this.alone, name: served };
    const { upstream, rest } = this.split(served);
    if (!/(?:^|_)[\da-f]{8}$/.test(rest)) return { upstream, name: rest };
    const names = (await upstream.knownList(method, LIST_MS)).map(({ name }) => String(name));
    const abridged = names.includes(rest)
      ? undefined
      : names.find((name) => nameOn(upstream, name) === served);
    return { upstream, name: abridged ?? rest };
  }

  /** The server whose prefix a name or a task's ID has, and what follows that. */
  split(served: string): { upstream: Upstream; rest: string } {
    if (this.alone) return { upstream: this.alone, rest: served };
    const { prefix, rest } = splitName(served);
    const upstream = this.all.find((each) => each.prefix === prefix);
    if (!upstream) throw rpcError(rpcCodes.invalidParams, `Nothing named "${served}" is served.`);
    return { upstream, rest };
  }
}

function nameOn({ prefix }: Upstream, name: string): string {
  return prefix === undefined ? name : servedName(prefix, name);
}
