import type { Environment } from "../../../base/environment.ts";
import { McpcmdError, toMcpcmdError, tryOrUndefined } from "../../../base/errors.ts";
import { fingerprint } from "../../../base/fingerprint.ts";
import { type JsonObject, mapValues } from "../../../base/json.ts";
import { limits } from "../../../base/limits.ts";
import type { Redactor } from "../../../base/redaction/redactor.ts";
import { isSecretName } from "../../../base/redaction/secret-patterns.ts";
import { remediation, shellLine } from "../../../base/shell.ts";
import { BRACE } from "../../../formats/template.ts";
import { readText } from "../../../platform/files.ts";
import { referencesIn, variableNameOf } from "../../../templates/references.ts";
import { locatePipeline } from "../locate.ts";
import { allSteps, type Pipeline } from "../pipeline.ts";
import type { FoundServers } from "../setup-check.ts";
import { Journal, type JournalEntry } from "./journal.ts";
import { JournalFile, pruneJournals, runsFolder, type StoredJournal } from "./journal-file.ts";

const RUNS_SHOWN = 5;

/** Code steps do not wait for the disk. This stands for those whose entries a power cut may have lost. */
const LOST_CODE: JournalEntry = {
  key: "/lost",
  started: {
    label: "any code step just before the machine stopped (either choice runs it again)",
    isIdempotent: false,
  },
};

/** What to do with a write that may or may not have happened. */
export const unknownChoices = ["repeat", "skip"] as const;

export type UnknownChoice = (typeof unknownChoices)[number];

/** What a pipeline is given. */
export interface RunStart {
  args: JsonObject;
  input?: unknown;
}

/** What was run. `Settings` is all else that the caller needs to run it in the same way. */
export interface RunHeader<Settings> extends RunStart {
  path: string;
  settings: Settings;
  /** Fingerprints of the files, variables and servers that must not change before a resume, keyed by their names in messages. */
  basis: Record<string, string>;
}

type EarlierRun<Settings> = StoredJournal<RunHeader<Settings>> & { choice?: UnknownChoice };

/** A run whose journal is on disk, so that another process can go on with it. */
export class ResumableRun<Settings> {
  readonly settings: Settings;
  /** Of a run that is being resumed. */
  readonly earlier?: EarlierRun<Settings>;
  readonly #file: JournalFile<RunHeader<Settings>>;
  #journal?: Journal;

  private constructor(
    file: JournalFile<RunHeader<Settings>>,
    settings: Settings,
    earlier?: EarlierRun<Settings>,
  ) {
    this.#file = file;
    this.settings = settings;
    this.earlier = earlier;
  }

  /** `flags` are those on the command line, which may hold secrets. */
  static create<Settings>(
    settings: Settings,
    flags: JsonObject,
    environment: Environment,
  ): ResumableRun<Settings> {
    pruneJournals(environment);
    return new ResumableRun(new JournalFile(environment, flags), settings);
  }

  /** Takes over the run with this ID, or the latest unfinished run of this pipeline. */
  static async resume<Settings>(
    reference: string,
    choice: UnknownChoice | undefined,
    flags: JsonObject,
    environment: Environment,
  ): Promise<ResumableRun<Settings>> {
    const { withLock } = await import("../../../platform/process-lock.ts");
    return withLock(runsFolder(environment), environment, async () => {
      const file = new JournalFile<RunHeader<Settings>>(environment, flags, findRun(reference, environment));
      const earlier = file.read();
      const {
        header,
        runningAs,
        missing: [secret],
      } = earlier;
      if (runningAs)
        throw new McpcmdError("USAGE_ERROR", `Run ${file.id} is still going on, as process ${runningAs}.`);
      if (secret) {
        const again = shellLine(["mcpcmd", "run", header.path, "--resume", file.id]);
        const repair = secret.startsWith("--") ? `Add the first run's flags to: ${again}` : "Set it again.";
        const message = `Run ${file.id} needs ${secret}, whose value was kept out of the journal. ${repair}`;
        throw new McpcmdError("CONFIG_UNRESOLVED", message);
      }
      file.open();
      if (earlier.mayLackEntries) {
        file.append(LOST_CODE);
        earlier.entries.push(LOST_CODE);
      }
      // After a power cut, the journal must not look as the last process left it.
      await file.sync();
      return new ResumableRun(file, header.settings, { ...earlier, choice });
    });
  }

  hideSecretsOf(redactor: Redactor): void {
    this.#file.hideSecretsOf(redactor);
  }

  /** Starts the journal, or checks that the run can go on from it. */
  openJournal(pipeline: Pipeline, start: RunStart, servers: FoundServers, environment: Environment): Journal {
    const basis = mapValues(basisOf(pipeline, servers, environment), fingerprint);
    if (!this.earlier) {
      this.#file.open({ ...start, path: pipeline.document.path, settings: this.settings, basis });
      this.#journal = new Journal(this.#file);
      return this.#journal;
    }
    const { header, choice } = this.earlier;
    const changed = Object.keys(basis).find((name) => basis[name] !== header.basis[name]);
    if (changed)
      throw new McpcmdError(
        "CONFIG_INVALID",
        `Run ${this.#file.id} cannot go on, as ${changed} has changed since.`,
      );
    const journal = new Journal(this.#file, this.earlier);
    const codeMayWrite = allSteps(pipeline).some(({ step }) => step.type === "code" && !step.read_only);
    if (!codeMayWrite) journal.add({ key: LOST_CODE.key });
    this.#settleUnknownWrites(journal, choice);
    this.#journal = journal;
    return journal;
  }

  /** Deletes the journal once `work` has succeeded. A failure gets the command that resumes the run. */
  async keepOnFailure<T>(work: () => Promise<T>): Promise<T> {
    const file = this.#file;
    try {
      const result = await work();
      file.remove();
      return result;
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      const hasBegun = error.details.finished !== undefined || this.#journal?.hasResults;
      // A typo needs a change to the file, after which the run could not go on.
      const isWorthKeeping = hasBegun && !error.details.isMistake;
      if (!isWorthKeeping && !this.earlier) file.remove();
      const canGoOn = isWorthKeeping && file.isOpen;
      file.release();
      // A resume would fail in the same way before an edit, and be refused after it.
      const needsEdit = error.details.needsEdit || error.code === "INVALID_ARGUMENTS";
      if (!canGoOn || needsEdit) throw error;
      const resume = remediation("run", "--resume", file.id);
      const afterRepair = { message: `${error.message}\nOnce that is mended: ${resume.remediation.command}` };
      throw error.with({ runId: file.id, ...(error.details.remediation ? afterRepair : resume) });
    }
  }

  #settleUnknownWrites(journal: Journal, choice: UnknownChoice | undefined): void {
    const writes = journal.unknownWrites();
    if (writes.length > 0 && !choice) {
      const unknown = writes.map(([, { label }]) => label);
      const command = `mcpcmd run --resume ${this.#file.id} --unknown`;
      // No `remediation`, which an agent would run without looking.
      const message = `These calls were started, and may or may not have run:\n  ${unknown.join("\n  ")}\nFind out, and then run "${command} repeat" or "${command} skip".`;
      throw new McpcmdError("INPUT_REQUIRED", message, { runId: this.#file.id, unknown });
    }
    const error = new McpcmdError("STEP_FAILED", "Its outcome is unknown, and it was skipped.", {
      outcome: "unknown",
    });
    for (const [key] of writes) journal.add(choice === "skip" ? { key, error: error.toJSON() } : { key });
  }
}

/** The ID of the run that `reference` means. */
function findRun(reference: string, environment: Environment): string {
  const ids = pruneJournals(environment);
  if (ids.includes(reference)) return reference;
  const pathOf = (id: string): string | undefined =>
    tryOrUndefined(() => new JournalFile<RunHeader<unknown>>(environment, {}, id).read().header.path);
  const path = tryOrUndefined(() => locatePipeline(reference, environment));
  const latest = path && ids.find((id) => pathOf(id) === path);
  if (latest) return latest;
  const others = ids.slice(0, RUNS_SHOWN).map((id) => `\n  ${id}  ${pathOf(id) ?? ""}`);
  const message = `There is no unfinished run "${reference}". A run is forgotten when it succeeds, or after seven days.`;
  throw new McpcmdError(
    "USAGE_ERROR",
    message + (others.length > 0 ? ` The latest are:${others.join("")}` : ""),
  );
}

/** What decides which calls a run makes, and to which servers. */
function basisOf(pipeline: Pipeline, servers: FoundServers, { variables }: Environment): JsonObject {
  const basis: JsonObject = {};
  for (const { step } of allSteps(pipeline)) {
    basis[step.document.path] = step.document.value;
    if (step.type === "code") basis[step.path] ??= readText(step.path, limits.manifestBytes);
    const passedOn = step.type === "tool" && [step.arguments, step.input];
    for (const { path } of referencesIn([step.for_each, step.when, passedOn], BRACE)) {
      const name = variableNameOf(path);
      // Another list would give the finished elements' numbers to other elements.
      if (name && !isSecretName(name)) basis[`$${name}`] = variables[name] ?? null;
    }
  }
  for (const [reference, { id, sources }] of servers) {
    if (sources[0]) basis[`the meaning of the server "${reference}"`] = id;
  }
  return basis;
}
