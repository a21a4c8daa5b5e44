/** A run's journal on disk: a line of JSON that says what was run, and then one for each entry. */

import {
  appendFileSync,
  closeSync,
  fsyncSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
} from "node:fs";
import { hostname, uptime } from "node:os";
import { join } from "node:path";
import type { Environment } from "../../../base/environment.ts";
import { tryOrUndefined } from "../../../base/errors.ts";
import { isObject, type JsonObject, parseJsonIfValid } from "../../../base/json.ts";
import type { Redactor } from "../../../base/redaction/redactor.ts";
import { invalidFile } from "../../../formats/document.ts";
import { describeFileError, fileError, makePrivateFolder } from "../../../platform/files.ts";
import { HiddenSecrets } from "./hidden-secrets.ts";
import type { JournalEntry, JournalStore } from "./journal.ts";

const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
const SUFFIX = ".jsonl";

/** The process that is adding to a journal. */
interface Owner {
  pid: number;
  host: string;
}

export interface StoredJournal<Header> {
  header: Header;
  entries: JournalEntry[];
  /** A secret in it is gone for good. */
  isRedacted: boolean;
  /** The variables and flags whose secrets it needs, and that have no value. */
  missing: string[];
  /** The ID of a process that is still adding to it. */
  runningAs?: number;
  /** The machine has stopped since, so the entries after the last sync may be lost. */
  mayLackEntries: boolean;
}

export class JournalFile<Header extends object> implements JournalStore {
  readonly id: string;
  readonly #path: string;
  readonly #environment: Environment;
  readonly #secrets: HiddenSecrets;
  #descriptor?: number;
  #nextSync?: Promise<void>;
  #isFolderSynced = false;

  constructor(environment: Environment, flags: JsonObject, id = crypto.randomUUID().slice(0, 8)) {
    this.id = id;
    this.#path = join(runsFolder(environment), id + SUFFIX);
    this.#environment = environment;
    this.#secrets = new HiddenSecrets(id, environment.variables, flags);
  }

  /** Whether it holds all that has happened. */
  get isOpen(): boolean {
    return this.#descriptor !== undefined;
  }

  /** Makes this process the one that adds to the journal. A new one needs its header. */
  open(header?: Header): void {
    try {
      makePrivateFolder(runsFolder(this.#environment));
      // A kill can cut the last line short.
      if (!header) truncateSync(this.#path, readFileSync(this.#path).lastIndexOf("\n") + 1);
      this.#descriptor = openSync(this.#path, header ? "ax" : "a", 0o600);
    } catch (error) {
      if (!header) throw fileError("CONFIG_INVALID", `write ${this.#path}`, error);
      this.#reportLoss(error);
    }
    if (header) this.#write({ version: 1, ...this.#secrets.hide({ header }) });
    this.#write({ owner: { pid: process.pid, host: hostname() } });
  }

  append({ key, ...rest }: JournalEntry): void {
    if (this.isOpen) this.#write({ key, ...this.#secrets.hide(rest) });
  }

  sync(): Promise<void> {
    // The writes that start in one turn of the event loop share one wait for the disk.
    this.#nextSync ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      this.#nextSync = undefined;
      this.#use((descriptor) => fsyncSync(descriptor));
      if (!this.#isFolderSynced) syncFolder(runsFolder(this.#environment));
      this.#isFolderSynced = true;
    });
    return this.#nextSync;
  }

  hideSecretsOf(redactor: Redactor): void {
    this.#secrets.redactors.add(redactor);
  }

  /** Leaves the journal for a later process. */
  release(): void {
    this.#write({ owner: null });
    this.#close();
  }

  remove(): void {
    this.#close();
    tryOrUndefined(() => rmSync(this.#path));
  }

  read(): StoredJournal<Header> {
    const lines = readFileSync(this.#path, "utf8").split("\n").slice(0, -1);
    const [first, ...others] = lines.map((text, index) => {
      const value = parseJsonIfValid(text, this.#path);
      if (isObject(value)) return this.#secrets.restore(value);
      throw invalidFile([{ path: this.#path, line: index + 1, message: "the journal is damaged." }]);
    });
    if (first?.version !== 1)
      throw invalidFile([{ path: this.#path, message: "this mcpcmd cannot read the journal." }]);
    const owner = others.findLast((line) => "owner" in line)?.owner as Owner | null | undefined;
    const isFromThisBoot =
      owner?.host === hostname() && statSync(this.#path).mtimeMs > Date.now() - uptime() * 1000;
    return {
      header: first.header as Header,
      entries: others.filter((line): line is JsonObject & JournalEntry => typeof line.key === "string"),
      isRedacted: [first, ...others].some((line) => line.isRedacted),
      missing: [...this.#secrets.missing],
      runningAs: isFromThisBoot && isRunningElsewhere(owner.pid) ? owner.pid : undefined,
      mayLackEntries: owner !== null && !isFromThisBoot,
    };
  }

  #write(line: JsonObject): void {
    this.#use((descriptor) => appendFileSync(descriptor, `${JSON.stringify(line)}\n`));
  }

  #use(work: (descriptor: number) => void): void {
    try {
      if (this.#descriptor !== undefined) work(this.#descriptor);
    } catch (error) {
      // To resume from a journal with a gap would repeat a write.
      this.remove();
      this.#reportLoss(error);
    }
  }

  #close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #reportLoss(error: unknown): void {
    this.#environment.notice(
      `This run cannot be resumed, as ${this.#path} cannot be written: ${describeFileError(error)}.`,
    );
  }
}

function isRunningElsewhere(pid: number): boolean {
  return pid !== process.pid && tryOrUndefined(() => process.kill(pid, 0)) === true;
}

/** A new file's name is stored with its folder. Windows and some file systems cannot sync one. */
function syncFolder(path: string): void {
  const folder = tryOrUndefined(() => openSync(path, "r"));
  if (folder === undefined) return;
  tryOrUndefined(() => fsyncSync(folder));
  closeSync(folder);
}

/** The IDs of the unfinished runs, the latest first. Older journals than a week are deleted on the way. */
export function pruneJournals(environment: Environment): string[] {
  const folder = runsFolder(environment);
  const kept: { id: string; modified: number }[] = [];
  for (const name of tryOrUndefined(() => readdirSync(folder)) ?? []) {
    const path = join(folder, name);
    const modified = tryOrUndefined(() => statSync(path).mtimeMs);
    if (modified === undefined || !name.endsWith(SUFFIX)) continue;
    if (Date.now() - modified > KEPT_MS) tryOrUndefined(() => rmSync(path));
    else kept.push({ id: name.slice(0, -SUFFIX.length), modified });
  }
  return kept.sort((a, b) => b.modified - a.modified).map(({ id }) => id);
}

export function runsFolder({ stateDir }: Environment): string {
  return join(stateDir, "runs");
}
