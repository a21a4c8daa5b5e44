import type { Variables } from "../../../base/environment.ts";
import { isSameJson, type JsonObject } from "../../../base/json.ts";
import { Redactor, SHORTEST_SECRET } from "../../../base/redaction/redactor.ts";
import { mapStrings } from "../../../formats/template.ts";
import { holdsSecret } from "../../run-secrets.ts";

/** Keeps secrets out of a journal. One from a variable or a flag is stored as its name, and read from there again. */
export class HiddenSecrets {
  readonly redactors = new Set<Redactor>();
  /** The variables and flags that `restore` needed, and that have no value. */
  readonly missing = new Set<string>();
  readonly #values: Variables;
  /** Starts each placeholder. It has the run's ID, so that a server cannot forge one to have a secret filled in. */
  readonly #prefix: string;
  readonly #secrets: [name: string, value: string][];

  /** `flags` are keyed as they are typed, such as `--token`. */
  constructor(runId: string, variables: Variables, flags: JsonObject) {
    const secretFlags = Object.entries(flags).filter(
      (flag): flag is [string, string] => typeof flag[1] === "string" && holdsSecret(flag[0], flag[1]),
    );
    this.#values = { ...variables, ...Object.fromEntries(secretFlags) };
    this.#prefix = `[REDACTED ${runId} `;
    const inherited = new Redactor({ inherited: [this.#values] });
    this.#secrets = Object.entries(this.#values)
      .map(([name, value = ""]): [string, string] => [name, value])
      .filter(([name, value]) => name.startsWith("MCPCMD_CONFIG_") || inherited.data(value) !== value)
      .filter(([, value]) => value.length >= SHORTEST_SECRET)
      .sort(([, a], [, b]) => b.length - a.length);
    this.redactors.add(inherited);
  }

  /** A copy without secrets. It has `isRedacted` if one of them cannot be restored. */
  hide(line: JsonObject): JsonObject {
    let named = line;
    for (const [name, secret] of this.#secrets) {
      named = mapStrings(named, (text) => text.replaceAll(secret, () => `${this.#prefix}${name}]`));
    }
    let hidden = named;
    for (const redactor of this.redactors) hidden = redactor.data(hidden);
    return hidden === named || isSameJson(hidden, named) ? named : { ...hidden, isRedacted: true };
  }

  restore(line: JsonObject): JsonObject {
    const placeholder = new RegExp(`${RegExp.escape(this.#prefix)}(.+?)\\]`, "g");
    return mapStrings(line, (text) =>
      text.replace(placeholder, (whole, name: string) => {
        if (!this.#values[name]) this.missing.add(name);
        return this.#values[name] || whole;
      }),
    );
  }
}
