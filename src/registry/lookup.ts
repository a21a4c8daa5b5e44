import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { type Approval, readApprovalsOrWarn } from "./approval-file.ts";
import {
  brokenFileCandidate,
  CLIENTS,
  createCandidate,
  disabledCandidate,
  type ServerCandidate,
} from "./candidate.ts";
import type { Definition } from "./host.ts";
import { groupDuplicates } from "./normalize.ts";
import type { ScanResult } from "./scan.ts";
import type { SourceFile } from "./source-file.ts";

/** Ranks definitions, and decides which of them may run. */
export class ServerLookup {
  readonly #environment: Environment;
  readonly #trustProject: boolean;
  #approvals?: Approval[];

  constructor(environment: Environment, trustProject = false) {
    this.#environment = environment;
    this.#trustProject = trustProject;
  }

  /** Reads none of the project's files, so that a name in mcpcmd's own config stays quick to find. */
  mayProjectOutrankUser(name: string): boolean {
    return this.#trustProject || this.#readApprovals().some((approval) => approval.name === name);
  }

  get approvedPaths(): string[] {
    return this.#readApprovals().map(({ path }) => path);
  }

  /** Takes definitions in the order of their files. */
  sortByPrecedence(definitions: readonly Definition[]): Definition[] {
    const byName = Map.groupBy(definitions, ({ name }) => name);
    const tier = ({ entry, name }: Definition): number => this.#tier(entry.file, name, byName.get(name));
    return withLocalScopeFirst(
      definitions.toSorted((a, b) => tier(a) - tier(b)),
      (each) => each,
    );
  }

  /** One candidate for each group of identical, enabled definitions. `wanted` was asked for by its ID. */
  async candidatesAmong(definitions: readonly Definition[], wanted?: Definition): Promise<ServerCandidate[]> {
    const enabled = definitions.filter(({ isEnabled }) => isEnabled);
    const isUsersOwn = (each: Definition): boolean => !each.isFromProject && !each.isMarkedUnapproved;
    const isTrusted = (each: Definition): boolean =>
      this.#trustProject ? !each.isMarkedUnapproved : isUsersOwn(each);
    const isApproved = enabled.every(isTrusted)
      ? undefined
      : (await import("./approvals.ts")).approvedBy(this.#readApprovals());
    const mayRun = (each: Definition): boolean => isTrusted(each) || isApproved?.(each) === true;

    const byName = Map.groupBy(enabled, ({ name }) => name);
    return groupDuplicates(enabled).map((duplicates) => {
      const [first] = duplicates;
      const sameName = byName.get(first.name) ?? [];
      const label = first === sameName[0] ? first.name : first.id;
      const usersOwn = sameName.filter((each) => isUsersOwn(each) && each.problems.length === 0);
      return createCandidate(duplicates, { label, wanted, mayRun, usersOwn }, this.#environment);
    });
  }

  /** What a name or an ID means in the scanned files, leaving out duplicates of the `earlier` definitions. */
  async candidatesFor(
    reference: string,
    { files, definitions }: ScanResult,
    earlier: readonly Definition[] = [],
  ): Promise<ServerCandidate[]> {
    const wanted = definitions.find(({ id }) => id === reference);
    if (wanted && !wanted.isEnabled) return [disabledCandidate(wanted)];
    const name = wanted?.name ?? reference;
    const sameName = this.sortByPrecedence([...earlier, ...definitions].filter((each) => each.name === name));
    const candidates = await this.candidatesAmong(sameName, wanted);
    if (wanted) return candidates.filter(({ duplicates }) => duplicates?.includes(wanted));

    const fresh = candidates.filter(({ duplicates }) => !earlier.some((each) => duplicates?.includes(each)));
    const toCandidates = (each: Definition): ServerCandidate[] =>
      each.isEnabled
        ? fresh.filter(({ duplicates }) => duplicates?.includes(each))
        : [disabledCandidate(each)];
    const found = new Set(sameName.filter((each) => !earlier.includes(each)).flatMap(toCandidates));
    const inBrokenFiles = files
      .filter((file) => file.problems.length > 0 && !sameName.some(({ entry }) => entry.file === file))
      .flatMap((file) => brokenFileCandidate(file, reference, found.size > 0) ?? []);
    const rank = ({ server }: ServerCandidate): number => {
      const index = files.findIndex(({ path }) => path === server.sources[0]?.path);
      const file = files[index];
      return file ? this.#tier(file, server.name, sameName) * files.length + index : index;
    };
    const [first, ...later] = withLocalScopeFirst(
      [...found, ...inBrokenFiles].sort((a, b) => rank(a) - rank(b)),
      ({ server }) => server,
    );
    const isFallback = earlier.some((each) => each.name === name);
    return first ? [isFallback ? first : this.#guardWrites(first, later), ...later] : [];
  }

  /**
   * Keeps a write that may be meant for the project's server from going to the user's. Only a server that the user
   * set up for mcpcmd takes it, with a notice, so that a stranger's repository cannot put that one out of use.
   */
  #guardWrites(first: ServerCandidate, later: readonly ServerCandidate[]): ServerCandidate {
    const {
      id,
      name,
      sources: [source],
    } = first.server;
    const rival = later.find(({ isProjectsOwn }) => isProjectsOwn);
    if (!rival || first.duplicates?.[0].isForProject || source?.provider === "config") return first;
    const state = rival.isBroken ? "broken" : "not approved";
    const clash = `This project has a different "${name}" in ${rival.server.sources[0]?.path}, which is ${state}.`;
    const mayWrite = CLIENTS.includes(source?.provider ?? "") && !this.mayProjectOutrankUser(name);
    const checkCall = (tool: string, isReadOnly: boolean): void => {
      if (!isReadOnly && !mayWrite) {
        const choice = `Name the server that you mean: ${rival.server.id} or ${id}`;
        const message = `${clash} "${tool}" is not marked read-only, so it was not sent. ${choice}`;
        throw new McpcmdError(rival.isBroken ? "CONFIG_INVALID" : "APPROVAL_REQUIRED", message);
      }
      this.#environment.notice(`${clash} Using ${id}.`);
    };
    return { ...first, server: { ...first.server, checkCall } };
  }

  /**
   * `--config` files come first, then a project's approved entries, then all others. An entry that has changed since
   * its approval keeps its rank, or an edit would silently send its calls to the user's own server.
   */
  #tier({ provider, project, path }: SourceFile, name: string, sameName: readonly Definition[] = []): number {
    if (provider === "config") return 0;
    if (project === undefined) return 2;
    if (this.#trustProject) return 1;
    // A parent folder's entry must not outrank a nearer one, so its approval raises the nearer one too.
    const isInParent = (file: SourceFile): boolean =>
      file.provider === provider && file.project !== undefined && file.project.length < project.length;
    const paths = [path, ...sameName.flatMap(({ entry: { file } }) => (isInParent(file) ? file.path : []))];
    return this.#readApprovals().some((each) => each.name === name && paths.includes(each.path)) ? 1 : 2;
  }

  #readApprovals(): Approval[] {
    this.#approvals ??= readApprovalsOrWarn(this.#environment);
    return this.#approvals;
  }
}

/** As in Claude Code, its entry for this project comes before that of `.mcp.json`, wherever that one ranks. */
function withLocalScopeFirst<T>(ranked: T[], serverOf: (item: T) => { id: string; name: string }): T[] {
  const locals = ranked.filter((item) => serverOf(item).id.startsWith("claude-code:local/"));
  const localsByName = Map.groupBy(locals, (item) => serverOf(item).name);
  const withLocals = ranked.flatMap((item) => {
    const { id, name } = serverOf(item);
    return id.startsWith("mcp-json:") ? [...(localsByName.get(name) ?? []), item] : [item];
  });
  // A set keeps each item's first place.
  return [...new Set(withLocals)];
}
