import { type ErrorJson, toMcpcmdError } from "../../../base/errors.ts";
import type { Redactor } from "../../../base/redaction/redactor.ts";

/** A call that may write. */
export interface Write {
  /** What messages call it. */
  label: string;
  isIdempotent: boolean;
}

/**
 * One thing that happened at a key, which is the path of step and element numbers that leads to a call. An entry
 * with nothing but a key says that the call is to be made again, as after a failure whose outcome is known.
 */
export interface JournalEntry {
  key: string;
  started?: Write;
  result?: unknown;
  /** The run went on after this failure. */
  error?: ErrorJson;
}

/** Where entries are kept beyond the run. */
export interface JournalStore {
  append(entry: JournalEntry): void;
  /** Makes the entries so far survive a power cut. */
  sync(): Promise<void>;
  /** Keeps a server's secrets out of later entries. */
  hideSecretsOf(redactor: Redactor): void;
}

/** What a run has done, so that neither a retry nor a resume does it again. */
export class Journal {
  readonly store?: JournalStore;
  /** It began with entries from an earlier process, and `[REDACTED]` has replaced a secret in them. */
  readonly isRedacted: boolean;
  readonly #results = new Map<string, unknown>();
  readonly #errors = new Map<string, ErrorJson>();
  readonly #unsettled = new Map<string, Write>();
  readonly #written = new Set<string>();

  constructor(store?: JournalStore, earlier?: { entries: readonly JournalEntry[]; isRedacted: boolean }) {
    this.store = store;
    this.isRedacted = earlier?.isRedacted ?? false;
    for (const entry of earlier?.entries ?? []) this.#apply(entry);
  }

  get hasResults(): boolean {
    return this.#results.size > 0;
  }

  /** The earlier result at this key, or else that of `work`, which must call `begin` before it writes. */
  async once<T>(key: string, work: (begin: (write: Write) => void) => Promise<T>): Promise<T> {
    if (this.#results.has(key)) return this.#results.get(key) as T;
    let hasBegun = false;
    try {
      const result = await work((started) => {
        hasBegun = true;
        this.add({ key, started });
      });
      this.add({ key, result });
      return result;
    } catch (error) {
      if (hasBegun && toMcpcmdError(error).details.outcome !== "unknown") this.add({ key });
      throw error;
    }
  }

  add(entry: JournalEntry): void {
    this.#apply(entry);
    this.store?.append(entry);
  }

  /** Has a resumed run make the calls at and below a key again, unless one of them was a write. */
  forgetReads(key: string): void {
    if (this.#written.values().some((each) => isAtOrBelow(each, key))) return;
    for (const each of this.#results.keys()) if (isAtOrBelow(each, key)) this.add({ key: each });
  }

  errorAt(key: string): ErrorJson | undefined {
    return this.#errors.get(key);
  }

  /** The writes at or below a key that may or may not have happened, and that the run did not go on from. */
  unknownWrites(key = ""): [key: string, write: Write][] {
    return [...this.#unsettled].filter(([each]) => isAtOrBelow(each, key));
  }

  #apply({ key, started, result, error }: JournalEntry): void {
    if (result === undefined) this.#results.delete(key);
    else this.#results.set(key, result);
    if (started) this.#written.add(key);
    if (started) this.#unsettled.set(key, started);
    else this.#unsettled.delete(key);
    if (!error) return;
    this.#errors.set(key, error);
    for (const [below] of this.unknownWrites(key)) this.#unsettled.delete(below);
  }
}

function isAtOrBelow(key: string, top: string): boolean {
  return `${key}/`.startsWith(`${top}/`);
}
