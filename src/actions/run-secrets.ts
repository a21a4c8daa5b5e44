import type { Variables } from "../base/environment.ts";
import { type McpcmdError, toMcpcmdError } from "../base/errors.ts";
import { asObject, type JsonObject } from "../base/json.ts";
import { Redactor, SHORTEST_SECRET } from "../base/redaction/redactor.ts";
import { isSecretName } from "../base/redaction/secret-patterns.ts";
import type { ActionRuntime } from "./action.ts";

const URL_WITH_PASSWORD = /^[\w+:]{1,30}:\/\/[^/:@]{0,100}:[^@]{1,200}@/;

/** Whether a flag is given a secret: by its name, or as a connection string. */
function holdsSecret(name: string, value: string): boolean {
  return value.length >= SHORTEST_SECRET && (isSecretName(name) || URL_WITH_PASSWORD.test(value));
}

/** The secrets in a flag or a variable, also inside a list or an object, each under the name that it has there. */
export function secretsIn(
  name: string,
  value: unknown,
  seen = new Set<unknown>(),
): [name: string, secret: string][] {
  if ((typeof value === "string" && !holdsSecret(name, value)) || seen.has(value)) return [];
  seen.add(value);
  if (typeof value === "string") return [[name, value]];
  if (Array.isArray(value)) return value.flatMap((item) => secretsIn(name, item, seen));
  return Object.entries(asObject(value)).flatMap(([key, field]) => secretsIn(key, field, seen));
}

/**
 * The secrets that one run of a declared command or a pipeline has met. Values pass from one part of a run to the
 * next, so an error, a notice or a mock from any part may quote any of them.
 */
export class RunSecrets {
  /** Knows those of the variables and the flags. */
  readonly #own: Redactor;
  readonly #others = new Set<Redactor>();
  /** A loop may pass the same large value for each element. */
  readonly #seen = new Set<unknown>();

  constructor(variables: Variables) {
    this.#own = new Redactor({ inherited: [variables] });
  }

  /** Adds what a server or an extension's settings know, now and later. */
  add(redactor: Redactor): void {
    this.#others.add(redactor);
  }

  /** Adds the secrets among flags or variables, also those inside a list or an object. */
  addValues(values: JsonObject): void {
    const found = Object.entries(values).flatMap(([name, value]) => secretsIn(name, value, this.#seen));
    for (const [name, secret] of found) this.#own.add({ inherited: [{ [name]: secret }] });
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
