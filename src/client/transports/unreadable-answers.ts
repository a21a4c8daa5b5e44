import type { RequestId } from "@modelcontextprotocol/client";
import type { McpcmdError } from "../../base/errors.ts";

/**
 * Answers that cannot be read, and whose IDs are unknown. Once the other requests that were open have their answers,
 * these must belong to the ones that are left.
 */
export class UnreadableAnswers {
  readonly #errors: McpcmdError[] = [];
  readonly #candidates = new Set<RequestId>();
  readonly #fail: (id: RequestId, error: McpcmdError) => void;

  constructor(fail: (id: RequestId, error: McpcmdError) => void) {
    this.#fail = fail;
  }

  add(error: McpcmdError, openIds: Iterable<RequestId>): void {
    this.#errors.push(error);
    for (const id of openIds) this.#candidates.add(id);
    this.#failRemaining();
  }

  noteAnswered(id: RequestId): void {
    if (this.#candidates.delete(id)) this.#failRemaining();
  }

  /** An unreadable answer may have been this request's, and must not be put down to another. */
  noteGivenUp(id: RequestId): void {
    if (this.#candidates.delete(id)) this.#errors.shift();
  }

  #failRemaining(): void {
    if (this.#candidates.size > this.#errors.length) return;
    const ids = [...this.#candidates];
    this.#candidates.clear();
    for (const [index, error] of this.#errors.splice(0).entries()) {
      const id = ids[index];
      if (id !== undefined) this.#fail(id, error);
    }
  }
}
