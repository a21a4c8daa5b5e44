import { asOutOfMemory } from "./errors.ts";
import { MARK_KEY, markNumbers } from "./json-scan.ts";
import { limitExceeded, limits } from "./limits.ts";
import { collectGarbageBeforeParse } from "./memory.ts";

/**
 * A JSON object of which nothing more is known.
 *
 * @example
 * const args: JsonObject = { path: "notes.txt" };
 */
export type JsonObject = Record<string, unknown>;

/**
 * A number kept as its text, because a double would change its value or its spelling, as with `1.10`.
 * `JSON.stringify` writes it back exactly.
 *
 * @example
 * const id: ExactNumber = JSON.rawJSON("12345678901234567890");
 */
export interface ExactNumber {
  readonly rawJSON: string;
}

/**
 * Whether a value is a number that is kept as its text.
 *
 * @example
 * const digits = isExactNumber(id) ? id.rawJSON : String(id);
 */
export function isExactNumber(value: unknown): value is ExactNumber {
  // Nearly every value is tested, and reading a field is several times faster than the exact test.
  return (value as ExactNumber | undefined)?.rawJSON !== undefined && JSON.isRawJSON(value);
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isExactNumber(value);
}

/** The value if it is an object, or else an empty one. For reading unchecked data. */
export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function asArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The object keys and list indexes that lead to a value. */
export type KeyPath = readonly (string | number)[];

/** The value at a key path, through own properties only. */
export function valueAtKeys(root: unknown, keys: KeyPath): unknown {
  let value = root;
  for (const key of keys) {
    if (!(isObject(value) || Array.isArray(value)) || !Object.hasOwn(value, key)) return undefined;
    value = Reflect.get(value, key);
  }
  return value;
}

const TEXT_FORM = Symbol("text form");

/** Attaches the value that `toText` uses in place of this object or list. Its JSON is unchanged. */
export function withTextForm<T extends object>(value: T, form: unknown): T {
  return Object.defineProperty(value, TEXT_FORM, { value: form });
}

/** What `withTextForm` gave a value, or else the value itself. */
export function textFormOf(value: unknown): unknown {
  return typeof value === "object" && value !== null && TEXT_FORM in value ? value[TEXT_FORM] : value;
}

/** A string as it is, anything else as JSON. */
export function toText(value: unknown): string {
  const form = textFormOf(value);
  return typeof form === "string" ? form : (JSON.stringify(form) ?? "");
}

// Up to 15 digits with a small exponent always survive a double.
const LONG_NUMBER = /^-?(?:[\d.]{16}|[\d.]{1,16}[eE][+-]?\d{3})/;
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

function needsExactForm(text: string): boolean {
  return String(Number(text)) !== text && JSON_NUMBER.test(text);
}

/** Parses a JSON number, as an `ExactNumber` if a double would change it. Other text gives `undefined`. */
export function parseNumber(text: string): number | ExactNumber | undefined {
  if (needsExactForm(text)) return JSON.rawJSON(text);
  return JSON_NUMBER.test(text) ? Number(text) : undefined;
}

/** A number of either kind as a double, to compute with; `undefined` for any other value. */
export function numberOf(value: unknown): number | undefined {
  if (isExactNumber(value)) return Number(value.rawJSON);
  return typeof value === "number" ? value : undefined;
}

/** Turns an `ExactNumber` such as `1.10` into a double, unless that could change its value. */
export function plainNumber(value: unknown): unknown {
  return isExactNumber(value) && !LONG_NUMBER.test(value.rawJSON) ? Number(value.rawJSON) : value;
}

/** The value with `plainNumber` applied throughout. It is copied only if it holds an exact number. */
export function withPlainNumbers<T>(value: T): T {
  return holdsExactNumber(value) ? (copyWithPlainNumbers(value) as T) : value;
}

function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  const children = Array.isArray(value) ? value : Object.values(value);
  return children.some(holdsExactNumber) || isExactNumber(value);
}

function copyWithPlainNumbers(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyWithPlainNumbers);
  return isObject(value) ? mapValues(value, copyWithPlainNumbers) : plainNumber(value);
}

/** Parses strict JSON, keeping each number's spelling. Throws a `SyntaxError` or `LIMIT_EXCEEDED`. */
export function parseJson(text: string, subject: string): unknown {
  try {
    collectGarbageBeforeParse(text);
    // A reviver could keep the numbers too, but it makes parsing nine times slower.
    const { marked, spellings } = markNumbers(text, needsExactForm);
    const numbers = spellings.map(JSON.rawJSON);
    const value: unknown = JSON.parse(marked);
    const needsWalk = numbers.length > 0 || text.length > limits.jsonDepth.max;
    return needsWalk ? restoreNumbers(value, numbers, limits.jsonDepth.max) : value;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw asOutOfMemory(error) ?? limitExceeded(subject, limits.jsonDepth).causedBy(error);
  }
}

/** As `parseJson`, but text that is not JSON gives `undefined`. */
export function parseJsonIfValid(text: string, subject: string): unknown {
  try {
    return parseJson(text, subject);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Puts each number in the place of its mark. Throws a `RangeError` at a value that is nested too deeply. */
function restoreNumbers(value: unknown, numbers: readonly ExactNumber[], levelsLeft: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  const holder = value as JsonObject;
  const index = holder[MARK_KEY];
  if (typeof index === "number") return numbers[index];
  if (levelsLeft === 0) throw new RangeError("too deep");
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const child = holder[key];
    if (typeof child === "object") holder[key] = restoreNumbers(child, numbers, levelsLeft - 1);
  }
  return value;
}

/** A deep copy with keys in order and plain numbers, so that equal values have equal JSON. */
export function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (!isObject(value)) return plainNumber(value);
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sortKeys(value[key])]));
}

/** Whether two values are equal, whatever the order of their keys and the spelling of their numbers. */
export function isSameJson(a: unknown, b: unknown): boolean {
  return JSON.stringify(sortKeys(a)) === JSON.stringify(sortKeys(b));
}

export function mapValues<In, Out>(
  object: Readonly<Record<string, In>>,
  change: (value: In, key: string) => Out,
): Record<string, Out> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}
