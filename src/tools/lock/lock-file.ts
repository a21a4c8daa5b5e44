import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError } from "../../base/errors.ts";
import { matchesRedacted, REDACTED, redactArguments } from "../../base/redaction/redact.ts";
import type { Redactor } from "../../base/redaction/redactor.ts";
import { shellLine } from "../../base/shell.ts";
import { unknownName } from "../../base/suggest.ts";
import { invalidFile } from "../../formats/document.ts";
import { mapStrings } from "../../formats/template.ts";
import { VersionedStore } from "../../formats/versioned-store.ts";
import { findProjectFolders } from "../../registry/folders.ts";
import { isAdHoc, type Server } from "../../registry/server.ts";
import { redactTool } from "../secrets.ts";
import type { ListedTool } from "../tool.ts";
import { compareTools, describeChanges, normalizeTool, reviewableJson, type ToolChange } from "./changes.ts";
import { type LockContent, type LockedTool, lockSchema } from "./lock-schema.ts";

const FILE_NAME = "mcpcmd.lock";

/** The prefix of the entry of a server that was given as a command line. */
const COMMAND_LINE = "- -- ";

type ToolsByName = Map<string, LockedTool[]>;

/** What a server offers now. */
interface Listing {
  server: Server;
  redactor: Redactor;
  tools: readonly ListedTool[];
}

/** The tools that someone has reviewed, as `mcpcmd.lock` records them. */
export class LockFile {
  readonly path: string;
  readonly #servers: Map<string, ToolsByName>;

  private constructor(path: string, servers: LockContent["servers"]) {
    this.path = path;
    this.#servers = new Map(servers.map(({ name, tools }) => [name, byName(tools)]));
  }

  /** A missing or damaged file is an error, so that a check never passes without one. */
  static read(environment: Environment, preferredFolder?: string): LockFile {
    const store = openStore(environment, preferredFolder);
    const content = store.read();
    if (content) return new LockFile(store.path, content.servers);
    if (existsSync(store.path)) throw invalidFile([{ path: store.path, line: 1, message: "it is empty." }]);
    const message = `There is no ${FILE_NAME} in ${environment.cwd}. Review the tools, then write it with: mcpcmd tools lock <server>`;
    throw new McpcmdError("CONFIG_INVALID", message);
  }

  /** Saves each listing under the `name` that the user typed, and returns the path. `prune` drops all others. */
  static record(
    listings: readonly (Listing & { name: string })[],
    { prune }: { prune: boolean },
    environment: Environment,
  ): Promise<string> {
    const store = openStore(environment);
    return store.update((file) => {
      const lock = new LockFile(store.path, prune ? [] : (store.read()?.servers ?? []));
      for (const { server, name, redactor, tools } of listings) {
        const entry = lockEntryName(server, name);
        lock.#servers.delete(lock.#findRedactedName(server) ?? entry);
        lock.#servers.set(entry, byName(tools.map((tool) => redactTool(tool, redactor))));
      }
      const servers = sortedEntries(lock.#servers).map(([name, tools]) => ({
        name,
        tools: sortedEntries(tools).flatMap(([, sameName]) => sameName.map(normalizeTool)),
      }));
      file.replace({ servers });
      return store.path;
    });
  }

  /** The servers to check. A command line is refused, since the file must not start programs, as is a redacted URL. */
  operands(): string[] {
    const names = [...this.#servers.keys()].sort();
    const unreachable = names.find((name) => name.startsWith(COMMAND_LINE) || name.includes(REDACTED));
    if (!unreachable) return names;
    const message = `${this.path} has a server that is not set up under a name. Check it as it was locked, and any others by name: mcpcmd tools check ${toOperand(unreachable)}`;
    throw new McpcmdError("USAGE_ERROR", message);
  }

  /** The recorded tools of these entries, or of all. */
  toolsOf(names: readonly string[]): LockContent["servers"] {
    return (names.length > 0 ? names : [...this.#servers.keys()]).map((name) => {
      const tools = this.#servers.get(name);
      if (tools) return { name, tools: [...tools.values()].flat() };
      throw unknownName(
        "SERVER_NOT_FOUND",
        `Server ${name} is not in ${this.path}.`,
        name,
        this.#servers.keys(),
      );
    });
  }

  findChanges(listing: Listing): ToolChange[] {
    const [, locked] = this.#requireEntry(listing.server);
    const names = new Set([...locked.keys(), ...listing.tools.map(({ name }) => name)]);
    return this.#changes([...names].sort(), listing);
  }

  requireUnchanged(name: string, listing: Listing): void {
    const changes = this.#changes([name], listing);
    if (changes.length > 0) throw this.schemaChanged(changes);
  }

  /** It has no `remediation`, which an agent would run: accepting a change is for a person to decide. */
  schemaChanged(changes: readonly ToolChange[]): McpcmdError {
    const lines = [
      `Tools differ from ${this.path}:`,
      describeChanges(changes),
      howToAccept([...new Set(changes.map(({ server }) => server))]),
    ];
    return new McpcmdError("SCHEMA_CHANGED", lines.join("\n"), { changes });
  }

  #changes(names: readonly string[], { server, redactor, tools }: Listing): ToolChange[] {
    const [entry, locked] = this.#requireEntry(server);
    const current = byName(tools);
    const redact = (tool: ListedTool): ListedTool => redactTool(tool, redactor);
    return names.flatMap((name) => {
      const [before, after] = [locked.get(name) ?? [], current.get(name) ?? []];
      // The locked side is redacted too: a word that was plain text when it was locked may be a password here.
      const compareRedacted = (one: ListedTool[], other: ListedTool[]): ToolChange | undefined =>
        compareTools(entry, name, one.map(redact), other.map(redact));
      const change = compareRedacted(before, after);
      if (!change || !JSON.stringify(before).includes(REDACTED)) return change ?? [];
      // A difference may only be a configured value that counted as a secret when the file was written.
      const hideConfigured = (tool: ListedTool): ListedTool =>
        mapStrings(tool, (text) => redactor.message(text));
      return compareRedacted(before.map(hideConfigured), after.map(hideConfigured)) ? change : [];
    });
  }

  /** Finds the entry of a URL or command line whose name was redacted differently when it was locked. */
  #findRedactedName(server: Server): string | undefined {
    const { url, command = "", args = [] } = server.config;
    if (!isAdHoc(server) || this.#servers.has(lockEntryName(server, server.name))) return undefined;
    const split = (line: string): string[] => line.replaceAll("'", "").split(" ");
    const typed = split(url ?? COMMAND_LINE + shellLine([command, ...args]));
    return [...this.#servers.keys()].find((name) => {
      const words = split(name);
      return (
        words.length === typed.length &&
        words.every((word, index) => matchesRedacted(word, typed[index] ?? ""))
      );
    });
  }

  #requireEntry(server: Server): [string, ToolsByName] {
    const name = lockEntryName(server, server.name);
    const entry = this.#servers.has(server.id) ? server.id : (this.#findRedactedName(server) ?? name);
    const tools = this.#servers.get(entry);
    if (tools) return [entry, tools];
    throw new McpcmdError("SCHEMA_CHANGED", `Server ${name} is not in ${this.path}. ${howToAccept([name])}`);
  }
}

/** The name of a server's entry. An ad hoc command gets its whole line, since `npx` alone would be ambiguous. */
export function lockEntryName({ id, config }: Server, name: string): string {
  if (!id.startsWith("adhoc:command/")) return name;
  return COMMAND_LINE + shellLine([name, ...redactArguments(config.args ?? [])]);
}

/** Opens the preferred folder's lock file, else the nearest in the repository, or else a new one in the working folder. */
function openStore(environment: Environment, preferredFolder?: string): VersionedStore<LockContent> {
  const paths = [preferredFolder ?? [], findProjectFolders(environment.cwd)]
    .flat()
    .map((folder) => join(folder, FILE_NAME));
  const path = paths.find(existsSync) ?? join(environment.cwd, FILE_NAME);
  const stringify = (content: unknown): string => reviewableJson(content, 2);
  return new VersionedStore({ path, schema: lockSchema, mode: 0o644, stringify }, environment);
}

function byName(tools: readonly LockedTool[]): ToolsByName {
  return Map.groupBy(tools, ({ name }) => name);
}

function sortedEntries<Value>(map: Map<string, Value>): [string, Value][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1));
}

function toOperand(name: string): string {
  return name.startsWith(COMMAND_LINE) ? name : shellLine([name]);
}

function howToAccept(names: readonly string[]): string {
  return `Whoever reviews these tools can accept them with: mcpcmd tools lock ${names.map(toOperand).join(" ")}`;
}
