import { isObject, type KeyPath, mapValues, toText } from "../base/json.ts";

/** Matches one placeholder. Group 1 is the expression; group 2, if it matched, is escaped literal text. */
export type Syntax = RegExp;

/** `${a.b}` in manifests. `$${a}` is a literal `${a}`. */
export const DOLLAR: Syntax = /\$\{([^{}]*)\}|\$(\$\{[^{}]*\})/g;

const PATH = String.raw`[\p{L}_][\p{L}\p{M}\p{N}_-]*(?:\.[\p{L}\p{M}\p{N}_@$-]+)*`;

/** `{a.b}` in pipelines. `{{a}}` is a literal `{a}`, and other braces are plain text. */
export const BRACE: Syntax = new RegExp(String.raw`\{(${PATH})\}|\{(\{${PATH}\})\}`, "gu");

/** `{ a.b }`, which looks like a placeholder of a pipeline and is none. */
export const SPACED_BRACE: Syntax = new RegExp(String.raw`(?<!\{)\{(?!${PATH}\}) *(${PATH}) *\}`, "gu");

type Lookup = (expression: string) => unknown;

/** Fills each placeholder with its value as text: an object as JSON, `undefined` as nothing. One pass only. */
export function fillText(text: string, syntax: Syntax, lookup: Lookup): string {
  return text.replace(syntax, (_, expression: string | undefined, literal: string) =>
    expression === undefined ? literal : toText(lookup(expression)),
  );
}

/** Fills every string in a JSON value. A string that is one whole placeholder takes the value's own type. */
export function fill(template: unknown, syntax: Syntax, lookup: Lookup): unknown {
  return replaceStrings(template, (text) => {
    const expression = soleExpression(text, syntax);
    return expression === undefined ? fillText(text, syntax, lookup) : lookup(expression);
  });
}

/** The expression of a text that is one whole placeholder. */
export function soleExpression(text: string, syntax: Syntax): string | undefined {
  const [first] = text.matchAll(syntax);
  return first?.[0] === text ? first[1] : undefined;
}

/** The `DOLLAR` template that gives exactly this text. */
export function escapeDollars(text: string): string {
  return text.replace(/\$\{[^{}]*\}/g, "$$$&");
}

/** A copy of a JSON value with each string changed, keys aside. `change` is told which key a string is under. */
export function mapStrings<T>(value: T, change: (text: string, key?: string) => string): T {
  return replaceStrings(value, change) as T;
}

function replaceStrings(
  value: unknown,
  replace: (text: string, key?: string) => unknown,
  key?: string,
): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceStrings(item, replace));
  if (isObject(value)) return mapValues(value, (item, name) => replaceStrings(item, replace, name));
  return typeof value === "string" ? replace(value, key) : value;
}

export interface Placeholder {
  expression: string;
  /** Where in the template its string stands. */
  at: KeyPath;
}

export function placeholdersIn(template: unknown, syntax: Syntax, at: KeyPath = []): Placeholder[] {
  const found: Placeholder[] = [];
  const keys = [...at];
  function visit(value: unknown): void {
    if (typeof value === "string") {
      for (const [, expression] of value.matchAll(syntax))
        if (expression !== undefined) found.push({ expression, at: [...keys] });
    }
    if (!Array.isArray(value) && !isObject(value)) return;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      keys.push(key);
      visit(Reflect.get(value, key));
      keys.pop();
    }
  }
  visit(template);
  return found;
}
