import type { Variables } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { isObject, type JsonObject, parseJsonIfValid, textFormOf } from "../base/json.ts";
import { didYouMean, suggest } from "../base/suggest.ts";
import { fill, fillText, type Syntax } from "../formats/template.ts";
import type { CodeScope } from "../runners/user-code.ts";
import { parseReference, rootOf, variableNameOf } from "./references.ts";

const FIELDS_SHOWN = 12;

type Read = (value: unknown) => unknown;

export interface ScopeOptions {
  /** What `env.NAME` reads. They are held apart, so that `env` can be an option and is never all of them. */
  variables?: Variables;
  /** The options that the user gave, as opposed to those that have their default. */
  given?: ReadonlySet<string>;
  /** The scope of the pipeline that runs this one. Text that it has parsed is not parsed again. */
  caller?: Scope;
}

/** The named values that the templates and the user code of a declared command or a pipeline can read. */
export class Scope {
  readonly #syntax: Syntax;
  readonly #values: Map<string, unknown>;
  readonly #options: ScopeOptions;
  readonly #assigned: string[] = [];
  #parent?: Scope;
  /** Shared with inner scopes, so that a loop which reaches into one large text parses it once. */
  #parsed: Map<string, unknown>;

  constructor(syntax: Syntax, values: JsonObject, options: ScopeOptions = {}) {
    this.#syntax = syntax;
    this.#values = new Map(Object.entries(values));
    this.#options = options;
    this.#parsed = options.caller ? options.caller.#parsed : new Map();
  }

  set(name: string, value: unknown): void {
    this.#values.set(name, value);
    this.#assigned.push(name);
  }

  /** An inner scope that has these further values. */
  with(values: JsonObject): Scope {
    const inner = new Scope(this.#syntax, values, this.#options);
    inner.#parent = this;
    inner.#parsed = this.#parsed;
    return inner;
  }

  /** Every value by name, for user code. */
  toLayers(): CodeScope {
    const { variables } = this.#options;
    const outer = this.#parent?.toLayers();
    if (outer) return { ...outer, inner: new Map([...outer.inner, ...this.#values]) };
    const inner = new Map(variables && !this.#values.has("env") ? [["env", variables]] : []);
    return { outer: this.#values, assigned: this.#assigned, inner };
  }

  /** Whether the path leads into an option that the user gave, which counts even if it is `""` or `null`. */
  isGiven(path: string): boolean {
    return this.#options.given?.has(rootOf(path)) === true && this.lookUp(path) !== undefined;
  }

  /** The value of a placeholder's expression, such as `rows.0.id` or `region:-eu`. What is missing is `undefined`. */
  lookUp(expression: string): unknown {
    const { path, fallback } = parseReference(expression);
    const { variables } = this.#options;
    const value = variables && path.startsWith("env.") ? variables[path.slice(4)] : this.#follow(path, false);
    return fallback !== undefined && isUnset(value) ? fallback : textFormOf(value);
  }

  /** Fills a template, in which whatever is missing is nothing. A whole placeholder keeps its value's type. */
  fill(template: unknown): unknown {
    return fill(template, this.#syntax, (expression) => this.lookUp(expression));
  }

  /** As `fill`, but always text, in which `null` is nothing too. */
  fillText(template: string): string {
    return fillText(template, this.#syntax, (expression) => this.lookUp(expression) ?? undefined);
  }

  /** As `fill`, but a missing field of a variable that has a value is `STEP_FAILED`. Values pass through `read`. */
  fillIfSet(template: unknown, read: Read = (value) => value): unknown {
    return fill(template, this.#syntax, (path) =>
      this.#get(rootOf(path)) === undefined ? this.lookUp(path) : read(this.#follow(path, true)),
    );
  }

  /** As `fillIfSet`, but the variable of a skipped step is `STEP_FAILED` too. */
  fillStrictly(template: unknown, read: Read = (value) => value): unknown {
    return fill(template, this.#syntax, (path) => {
      const name = rootOf(path);
      if (this.#valuesFor(name).has(name)) return read(this.#follow(path, true));
      const variable = this.#options.variables && variableNameOf(path);
      if (!variable) throw unfitValue(`{${name}} has no value, because its step was skipped.`);
      const value = this.lookUp(path);
      if (value === undefined)
        throw new McpcmdError("CONFIG_UNRESOLVED", `The variable ${variable} is not set.`);
      return value;
    });
  }

  /** Many tools, and all providers, answer with JSON as text. Where structure is wanted, it counts as that. */
  structureOf(value: unknown): unknown {
    if (typeof value !== "string") return value;
    // Trimming removes a BOM, which JSON does not allow.
    return this.#parsed.getOrInsertComputed(
      value,
      () => parseJsonIfValid(value.trimStart(), "The value") ?? value,
    );
  }

  /** The values of the innermost scope that has the name, or else of the outermost. */
  #valuesFor(name: string): Map<string, unknown> {
    if (this.#values.has(name) || !this.#parent) return this.#values;
    return this.#parent.#valuesFor(name);
  }

  #get(name: string): unknown {
    return this.#valuesFor(name).get(name);
  }

  #follow(path: string, isFieldRequired: boolean): unknown {
    const [name = "", ...keys] = path.split(".");
    let value = this.#get(name);
    for (const [depth, key] of keys.entries()) {
      const holder = this.#holderOf(value, key);
      value = hasField(holder, key) ? Reflect.get(holder, key) : undefined;
      if (value !== undefined || !isFieldRequired) continue;
      const hint = isObject(holder) ? didYouMean(suggest(key, Object.keys(holder))) : "";
      const reached = [name, ...keys.slice(0, depth)].join(".");
      throw unfitValue(`{${reached}} has no field "${key}": it is ${describeKind(holder)}.${hint}`);
    }
    return value;
  }

  /** Where to look for a key. A value that stands for a text, as `{content: TEXT}` does, has the fields of its JSON too. */
  #holderOf(value: unknown, key: string): unknown {
    if (hasField(value, key)) return value;
    const structure = this.structureOf(textFormOf(value));
    return typeof structure === "string" ? value : structure;
  }
}

/** A value is not what its template needs. It would be the same in a resumed run, so the file must change. */
export function unfitValue(message: string): McpcmdError {
  return new McpcmdError("STEP_FAILED", message, { needsEdit: true });
}

function hasField(holder: unknown, key: string): holder is object {
  return (isObject(holder) || Array.isArray(holder)) && Object.hasOwn(holder, key);
}

export function isUnset(value: unknown): boolean {
  return value === undefined || value === null || value === "";
}

/** The kind of a value, without the value itself. */
export function describeKind(value: unknown): string {
  if (value === undefined || value === null) return "empty";
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (!isObject(value))
    return typeof value === "string" ? "plain text" : `the value ${JSON.stringify(value)}`;
  const keys = Object.keys(value);
  const shown = [...keys.slice(0, FIELDS_SHOWN), ...(keys.length > FIELDS_SHOWN ? ["…"] : [])];
  return `an object with ${shown.join(", ") || "no fields"}`;
}
