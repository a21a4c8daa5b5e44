import type { Variables } from "../../../base/environment.ts";
import { isSameJson, type JsonObject } from "../../../base/json.ts";
import { Redactor, SHORTEST_SECRET } from "../../../base/redaction/redactor.ts";
import { mapStrings } from "../../../formats/template.ts";
import { secretsIn } from "../../run-secrets.ts";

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
    const inherited = new Redactor({ inherited: [variables] });
    const values = { ...variables };
    for (const [flag, value] of Object.entries(flags)) {
      for (const [index, [name, secret]] of secretsIn(flag, value).entries()) {
        inherited.add({ inherited: [{ [name]: secret }] });
        // A list or an object may hold several.
        values[index === 0 ? flag : `${flag}#${index}`] = secret;
      }
    }
    this.#values = values;
    this.#prefix = `[REDACTED ${runId} `;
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
        if (!this.#values[name]) this.missing.add(name.replace(/#\d+$/, ""));
        return this.#values[name] || whole;
      }),
    );
  }
}
