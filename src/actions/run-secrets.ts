import type { Variables } from "../base/environment.ts";
import { type McpcmdError, toMcpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { Redactor, SHORTEST_SECRET } from "../base/redaction/redactor.ts";
import { isSecretName } from "../base/redaction/secret-patterns.ts";
import type { ActionRuntime } from "./action.ts";

/**
 * The secrets that one run of a declared command or a pipeline has met. Values pass from one part of a run to the
 * next, so an error, a notice or a mock from any part may quote any of them.
 */
export class RunSecrets {
  /** Knows those of the variables and the flags. */
  readonly #own: Redactor;
  readonly #others = new Set<Redactor>();
  readonly #named = new Set<string>();

  constructor(variables: Variables) {
    this.#own = new Redactor({ inherited: [variables] });
  }

  /** Adds what a server or an extension's settings know, now and later. */
  add(redactor: Redactor): void {
    this.#others.add(redactor);
  }

  /** Adds the flags or variables that have a secret's name. */
  addNamed(values: JsonObject): void {
    for (const [name, value] of Object.entries(values)) {
      if (typeof value !== "string" || value.length < SHORTEST_SECRET) continue;
      if (this.#named.has(value) || !isSecretName(name)) continue;
      this.#named.add(value);
      this.#own.add({ inherited: [{ [name]: value }] });
    }
  }

  /** A runtime that adds the secrets of each server that it connects to, and whose notices and logs hold none. */
  watch(runtime: ActionRuntime): ActionRuntime {
    const { notice, debug } = runtime.environment;
    return {
      ...runtime,
      environment: {
        ...runtime.environment,
        notice: (message) => notice(this.data(message)),
        debug: debug && ((message) => debug(this.data(message))),
      },
      connect: async (...request) => {
        const session = await runtime.connect(...request);
        this.add(session.redactor);
        return session;
      },
    };
  }

  data<T>(value: T): T {
    return this.#withoutOthersSecrets(this.#own.data(value));
  }

  error(thrown: unknown): McpcmdError {
    const error = this.#own.error(toMcpcmdError(thrown));
    // The message is redacted as data, so that it keeps a server's ordinary values, such as a path.
    const [message, data] = this.#withoutOthersSecrets([error.message, error.data] as const);
    return error.with({ message }).withData(data);
  }

  /** A new redactor that knows all secrets so far. */
  toRedactor(): Redactor {
    const redactor = new Redactor(this.#own.sources);
    for (const { sources } of this.#others) redactor.add(sources);
    return redactor;
  }

  #withoutOthersSecrets<T>(value: T): T {
    return [...this.#others].reduce((clean, redactor) => redactor.data(clean), value);
  }
}
