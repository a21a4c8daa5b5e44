import type { Environment } from "../base/environment.ts";
import { redactUrls } from "../base/redaction/redact.ts";
import { remediation } from "../base/shell.ts";
import { unknownName } from "../base/suggest.ts";
import { describeProblem, invalidFile } from "../formats/document.ts";
import { demoServer, isUrl, urlServer } from "./ad-hoc.ts";
import type { ServerCandidate } from "./candidate.ts";
import { failOver, type Purpose } from "./failover.ts";
import { hosts } from "./hosts/index.ts";
import { ownConfig } from "./hosts/mcpcmd.ts";
import { ServerLookup } from "./lookup.ts";
import { type ScanResult, scan } from "./scan.ts";
import type { Server } from "./server.ts";
import type { SourceFile } from "./source-file.ts";

const MAX_NOTICES = 5;
const IN_PIPELINE = /^(.+\.ya?ml)#(.+)$/is;

/**
 * Where a {@link Registry} looks for servers, and which it trusts.
 *
 * @example
 * const registry = new Registry(createEnvironment(), { trustProject: true });
 */
export interface RegistryOptions {
  /** Further files to read servers from, which outrank all others. */
  configPaths?: readonly string[];
  /** Use the project's definitions without approval. */
  trustProject?: boolean;
  /** Headers for a server that is given as a URL. */
  urlHeaders?: Record<string, string>;
  /** Servers defined in a higher layer, such as extensions' backends. Asked only when needed. */
  moreServers?: () => Promise<Server[]>;
}

/**
 * Every server that the user has set up. Each source is read once, and only if the earlier ones do not suffice.
 *
 * @example
 * const registry: Registry = loadRegistry({ configPaths: ["servers.json"] });
 */
export class Registry {
  readonly #environment: Environment;
  readonly #options: RegistryOptions;
  readonly #lookup: ServerLookup;
  #own?: Promise<ScanResult>;
  #imported?: Promise<ScanResult>;
  #first?: { reference: string; result: Promise<ScanResult> };
  /** By the name of an own server, what the hosts' files say of it. */
  readonly #mentions = new Map<string, Promise<ScanResult>>();
  #more?: Promise<Server[]>;

  constructor(environment: Environment, options: RegistryOptions = {}) {
    // A pipeline's loop looks its server up for each item.
    this.#environment = { ...environment, notice: withoutRepeats(environment.notice) };
    this.#options = options;
    this.#lookup = new ServerLookup(this.#environment, options.trustProject);
  }

  /** All servers but the disabled and the broken, in order of precedence. */
  async list(): Promise<Server[]> {
    const { files, definitions } = await this.findings();
    requireValidConfigFiles(files);
    const enabled = definitions.filter(({ isEnabled }) => isEnabled);
    const problems = [...new Set([...files, ...enabled].flatMap((each) => each.problems))];
    const { notice } = this.#environment;
    for (const problem of problems.slice(0, MAX_NOTICES)) notice(describeProblem(problem));
    if (problems.length > MAX_NOTICES) notice(`"mcpcmd sources list" shows all ${problems.length} problems.`);
    return this.usable();
  }

  /** As `list`, for a caller that reports the files' problems itself. */
  async usable(): Promise<Server[]> {
    const candidates = await this.#lookup.candidatesAmong((await this.findings()).definitions);
    const servers = candidates.filter(({ isBroken }) => !isBroken).map(({ server }) => server);
    return [...servers, ...(await this.#readMore())];
  }

  /** Every file that was considered and every entry in them, whether or not it can be used. */
  async findings(): Promise<ScanResult> {
    const [own, imported] = [await this.#readOwn(), await this.#readImported()];
    return {
      files: [...own.files, ...imported.files],
      definitions: this.#lookup.sortByPrecedence([...own.definitions, ...imported.definitions]),
    };
  }

  /** The first usable definition of a name, a qualified ID or a URL. */
  async find(reference: string): Promise<Server> {
    const unusable: ServerCandidate[] = [];
    for await (const candidate of this.#candidates(reference)) {
      if (!candidate.isBroken && !candidate.isDisabled) return candidate.server;
      unusable.push(candidate);
    }
    return this.#throwWhyUnusable(reference, unusable);
  }

  /** Everything that a reference may mean and that is switched on, in order. There is at least one. */
  async findAll(reference: string): Promise<ServerCandidate[]> {
    const candidates = await Array.fromAsync(this.#candidates(reference));
    const enabled = candidates.filter(({ isDisabled }) => !isDisabled);
    return enabled.length > 0 ? enabled : this.#throwWhyUnusable(reference, candidates);
  }

  /**
   * Runs `connect` on the definitions of a name, in order and as far as the purpose permits, until one connects.
   * Whatever the purpose, a server that is reached by failover refuses the calls that may not fail over.
   */
  async firstToConnect<T>(
    reference: string,
    connect: (server: Server) => Promise<T>,
    purpose: Purpose = "read",
    signal: AbortSignal = this.#environment.signal,
  ): Promise<T> {
    let isFirst = true;
    const attempt = async (server: Server): Promise<T> => {
      if (isFirst && reference === server.name) await this.#warnOfBrokenFilesBefore(server);
      isFirst = false;
      return connect(server);
    };
    const { notice } = this.#environment;
    const outcome = await failOver(this.#candidates(reference), attempt, purpose, { notice, signal });
    return outcome ? outcome.connected : this.#throwWhyUnusable(reference, []);
  }

  /** A file that outranks the server, but is broken, may have been meant to define its name. */
  async #warnOfBrokenFilesBefore({ sources: [source] }: Server): Promise<void> {
    const read = [await this.#readOwn(), await (this.#imported ?? this.#first?.result)].flatMap(
      (findings) => findings?.files ?? [],
    );
    const rank = read.findIndex(({ path }) => path === source?.path);
    for (const problem of read.slice(0, Math.max(rank, 0)).flatMap(({ problems }) => problems[0] ?? []))
      this.#environment.notice(`Passing over a broken file. ${describeProblem(problem)}`);
  }

  async *#candidates(reference: string): AsyncGenerator<ServerCandidate, void> {
    if (isUrl(reference))
      return yield { server: urlServer(reference, this.#environment, this.#options.urlHeaders) };
    const [, file, name] = IN_PIPELINE.exec(reference) ?? [];
    if (file && name) {
      const { pipelineServers } = await import("./pipeline-servers.ts");
      return yield* await pipelineServers(file, name, this.#options.trustProject, this.#environment);
    }
    const own = await this.#readOwn();
    requireValidConfigFiles(own.files);
    const isMeant = ({ id, name }: Server): boolean => reference === name || reference === id;
    const lookup = this.#lookup;
    const inFiles = lookup.mayProjectOutrankUser(reference)
      ? [async () => lookup.candidatesFor(reference, await this.findings())]
      : [
          () => this.#ownCandidates(reference, own),
          async () =>
            lookup.candidatesFor(reference, await this.#readImportedFor(reference), own.definitions),
        ];
    const inMore = async (): Promise<ServerCandidate[]> =>
      (await this.#readMore()).filter(isMeant).map((server) => ({ server }));
    let isDefined = false;
    for (const stage of [...inFiles, inMore]) {
      for (const candidate of await stage()) {
        isDefined = true;
        yield candidate;
        // A qualified ID means one definition, and never fails over.
        if (reference !== candidate.server.name) return;
      }
    }
    const demo = isDefined ? undefined : demoServer(this.#environment);
    if (demo && isMeant(demo)) yield { server: demo };
  }

  /** Looks in mcpcmd's own files. Hosts' files are read only for a duplicate's tool lists, and for the project's entry. */
  async #ownCandidates(reference: string, own: ScanResult): Promise<ServerCandidate[]> {
    const name = own.definitions.find(({ id, name }) => reference === name || reference === id)?.name;
    if (name === undefined) return this.#lookup.candidatesFor(reference, own);
    const { files, definitions } = await this.#mentions.getOrInsertComputed(name, (ownName) =>
      scan(hosts, this.#environment, { ownName }),
    );
    const relevant = definitions.filter(({ isEnabled }) => isEnabled);
    const candidates = await this.#lookup.candidatesFor(reference, {
      files: [...own.files, ...files],
      definitions: [...own.definitions, ...relevant],
    });
    return candidates.filter(({ server }) => own.files.some(({ path }) => path === server.sources[0]?.path));
  }

  async #throwWhyUnusable(reference: string, unusable: readonly ServerCandidate[]): Promise<never> {
    // Resolving a broken or disabled definition throws what is wrong with it.
    await (unusable.find(({ isBroken }) => isBroken) ?? unusable[0])?.server.resolve();
    const { files } = await this.findings();
    const ownProblems = files.flatMap(({ provider, problems }) => (provider === "mcpcmd" ? problems : []));
    if (ownProblems.length > 0) throw invalidFile(ownProblems);

    const unread = files.filter(({ status }) => status === "invalid").map(({ path }) => path);
    const caveat = unread.length > 0 ? `, but ${unread.join(" and ")} could not be read` : "";
    const message = `No server is named "${redactUrls(reference)}"${caveat}.`;
    const servers = (await this.usable()).concat(demoServer(this.#environment) ?? []);
    const known = servers.map(({ id, name }) => (reference.includes(":") ? id : name));
    const repair = remediation(caveat ? "sources" : "servers", "list");
    throw unknownName("SERVER_NOT_FOUND", message, reference, known, repair);
  }

  #readOwn(): Promise<ScanResult> {
    this.#own ??= scanOwnFiles(this.#options.configPaths ?? [], this.#environment);
    return this.#own;
  }

  #readImported(): Promise<ScanResult> {
    this.#imported ??= this.#scanHosts();
    return this.#imported;
  }

  /** Most commands use one server, so the first scan defines no other. */
  #readImportedFor(reference: string): Promise<ScanResult> {
    if (!this.#imported) this.#first ??= { reference, result: this.#scanHosts(reference) };
    return this.#first?.reference === reference ? this.#first.result : this.#readImported();
  }

  #scanHosts(reference?: string): Promise<ScanResult> {
    const { approvedPaths } = this.#lookup;
    const options = { reference, approvedPaths, trustProject: this.#options.trustProject };
    return scan(hosts, this.#environment, options);
  }

  #readMore(): Promise<Server[]> {
    this.#more ??= this.#options.moreServers?.() ?? Promise.resolve([]);
    return this.#more;
  }
}

async function scanOwnFiles(paths: readonly string[], environment: Environment): Promise<ScanResult> {
  const given = paths.length > 0 ? [(await import("./hosts/config-files.ts")).configFiles(paths)] : [];
  return scan([...given, ownConfig], environment);
}

function withoutRepeats(notice: Environment["notice"]): Environment["notice"] {
  const given = new Set<string>();
  return (message) => {
    if (!given.has(message)) notice(message);
    given.add(message);
  };
}

function requireValidConfigFiles(files: readonly SourceFile[]): void {
  const problems = files.flatMap(({ isRequired, problems }) => (isRequired ? problems : []));
  if (problems.length > 0) throw invalidFile(problems);
}
