import * as v from "valibot";
import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { fingerprint } from "../base/fingerprint.ts";
import { type CacheEntry, cacheEntry } from "../formats/cache.ts";
import { isAdHoc, type Server } from "../registry/server.ts";
import type { ToolDigest } from "../tools/digest.ts";
import type { IndexedTools } from "../tools/search/rank.ts";
import { connectionKey } from "./connection-key.ts";
import type { CallOptions } from "./options.ts";
import { serverCache } from "./server-cache.ts";
import type { Session } from "./session.ts";

/** For a list whose server gives no `ttlMs`. */
const FRESH_MS = 5 * 60_000;

const stamp = v.object({ version: v.literal(2), key: v.string(), savedAt: v.number() });
const listEntry = v.object({
  ...stamp.entries,
  ttlMs: v.optional(v.number()),
  // A schema for each of thousands of tools would take as long as the search.
  tools: v.custom<ToolDigest[]>(
    (tools) => Array.isArray(tools) && tools.every((tool) => typeof tool?.name === "string"),
  ),
  instructions: v.optional(v.string()),
  /** Added by the first search. */
  index: v.optional(v.string()),
});
const timeoutEntry = v.object({ ...stamp.entries, waitedMs: v.number() });

export type ToolListEntry = v.InferOutput<typeof listEntry>;
type Stamp = v.InferOutput<typeof stamp>;

/**
 * One server's tools, as last listed. The file is named after where the server is defined, so that completion
 * finds it without resolving a secret. It holds the connection's key, so that a search uses no one else's.
 */
export class ToolCache {
  readonly #server: Server;
  readonly #environment: Environment;
  readonly #list: CacheEntry;
  readonly #timeout: CacheEntry;

  constructor(server: Server, environment: Environment) {
    const name = fingerprint([server.id, server.sources[0]?.path]);
    this.#server = server;
    this.#environment = environment;
    this.#list = cacheEntry(environment, "tools", name, { hasExactNumbers: false });
    this.#timeout = cacheEntry(environment, "timeouts", name);
  }

  /** However old they are. */
  lastKnown(): ToolDigest[] {
    const entry = this.#list.read();
    return v.is(listEntry, entry)
      ? entry.tools.filter(({ name }) => this.#server.allowsTool?.(name) ?? true)
      : [];
  }

  /** A recent list, if there is one. Rejects if the server has just timed out after at least `timeoutMs`. */
  async recent(timeoutMs: number): Promise<ToolListEntry | undefined> {
    const now = await this.#stamp();
    const entry = this.#list.read();
    if (v.is(listEntry, entry) && isRecent(entry, now, entry.ttlMs) && !(await this.#hasChangedSince(entry)))
      return entry;
    const timeout = this.#timeout.read();
    if (!v.is(timeoutEntry, timeout) || !isRecent(timeout, now) || timeout.waitedMs < timeoutMs)
      return undefined;
    const message = `Server ${this.#server.name} timed out a moment ago. To try it again, pass --refresh.`;
    throw new McpcmdError("TIMEOUT", message);
  }

  async fill(session: Session, call: CallOptions): Promise<ToolListEntry> {
    const { digestOf } = await import("../tools/digest.ts");
    const tools = (await session.listToolsWithoutSecrets(call)).map(digestOf);
    const instructions = session.redactor.data(session.info.instructions);
    return this.#save({ ...(await this.#stamp()), ttlMs: session.toolsTtlMs, tools, instructions });
  }

  /** The list with its search index, which is made once. */
  async indexed(entry: ToolListEntry): Promise<IndexedTools<ToolDigest>> {
    const { tools, instructions } = entry;
    if (entry.index !== undefined) return { tools, index: entry.index };
    const { indexTools } = await import("../tools/search/tool-index.ts");
    const index = indexTools({ name: this.#server.name, instructions }, tools);
    this.#save({ ...entry, index, tools: tools.map(({ keywords, ...tool }) => tool) });
    return { tools, index };
  }

  async noteTimeout(waitedMs: number): Promise<void> {
    this.#timeout.write({ ...(await this.#stamp()), waitedMs });
  }

  #save(entry: ToolListEntry): ToolListEntry {
    if (!isAdHoc(this.#server)) this.#list.write(entry);
    return entry;
  }

  async #hasChangedSince({ savedAt }: Stamp): Promise<boolean> {
    const changedAt = serverCache("tool-changes", await this.#server.resolve(), this.#environment).read();
    return typeof changedAt === "number" && changedAt >= savedAt;
  }

  async #stamp(): Promise<Stamp> {
    const key = connectionKey(await this.#server.resolve(), this.#environment);
    return { version: 2, key, savedAt: Date.now() };
  }
}

function isRecent(entry: Stamp, now: Stamp, ttlMs = FRESH_MS): boolean {
  return entry.key === now.key && Math.abs(now.savedAt - entry.savedAt) < ttlMs;
}
