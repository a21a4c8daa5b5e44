import { McpcmdError } from "../base/errors.ts";
import { isObject, type JsonObject, mapValues } from "../base/json.ts";
import { shellLine } from "../base/shell.ts";
import { isNearMiss, isRespelling, unknownName } from "../base/suggest.ts";
import { convert, convertRaw, findAmbiguousText, RawArgument } from "./conversion.ts";
import { propertyNames, SchemaReader } from "./schema-reader.ts";

/** One `key=text`, whose type the schema decides, or one `key:=json`, which has its own. */
export type Pair = { key: string; text: string; mayBeJson?: boolean } | { key: string; value: unknown };

export interface ArgumentOptions {
  /** Send the arguments as they are, also to a tool that the server does not list. Guards still apply. */
  unchecked?: boolean;
  /** Convert to and from text where the schema would refuse a value, as suits the values of templates. */
  convertText?: boolean;
}

const UNCHECKED_ADVICE = "If the schema is wrong, make the call unchecked.";

/**
 * The arguments to send to a tool with this input schema. Every call passes through here, so that a mistyped
 * `dry_run` is `INVALID_ARGUMENTS` and never a real write. The types of JSON values are for the server to judge.
 */
export function prepareArguments(
  given: JsonObject,
  inputSchema: unknown,
  { unchecked = false, convertText = false }: ArgumentOptions = {},
): JsonObject {
  const schema = SchemaReader.of(inputSchema);
  const present = Object.entries(given).filter(([, value]) => value !== undefined);
  const prepare = (key: string, given: unknown): unknown => {
    const variants = schema.variantsOfArgument(key);
    const value =
      given instanceof NestedPairs && (variants || unchecked)
        ? nest(given, variants ?? [{}], schema, key, unchecked)
        : given;
    if (unchecked) {
      return value instanceof RawArgument
        ? (convertRaw(value, variants ?? [{}], schema) ?? value.asTyped())
        : value;
    }
    if (!variants || isRespelled(key, schema)) throw unknownArgument(key, schema);
    let prepared = value;
    if (value instanceof RawArgument) prepared = convertOrThrow(key, value, variants, schema);
    else if (convertText) prepared = convert(value, variants, schema);
    checkNestedKeys(prepared, variants, schema, key);
    return prepared;
  };
  const grouped = groupByFirstKey(present, schema.variantsOf(inputSchema), "");
  const args = [...grouped].map(([key, value]) => [key, prepare(key, value)]);
  return Object.fromEntries(unchecked ? args : [...args, ...requiredDefaults(grouped, schema)]);
}

/** Groups the pairs by key, as input for `prepareArguments`. */
export function groupPairs(pairs: readonly Pair[]): JsonObject {
  const byKey = Map.groupBy(pairs, ({ key }) => key);
  return Object.fromEntries([...byKey].map(([key, items]) => [key, new RawArgument(items)]));
}

export function argumentsFromPairs(pairs: readonly Pair[], inputSchema: unknown): JsonObject {
  return prepareArguments(groupPairs(pairs), inputSchema);
}

/** The pairs below one key, such as `b=1` and `c=2` for `a.b=1 a.c=2`. */
class NestedPairs {
  readonly entries: [path: string, value: unknown][] = [];
}

/** Gathers the pairs with a dotted key under its first part. A key that the schema lists stays whole. */
function groupByFirstKey(
  entries: readonly [string, unknown][],
  owners: JsonObject[],
  path: string,
): Map<string, unknown> {
  const grouped = new Map<string, unknown>();
  for (const [key, value] of entries) {
    const isNested =
      value instanceof RawArgument && /^[^.]+\../s.test(key) && !propertyNames(owners).includes(key);
    const first = isNested ? key.slice(0, key.indexOf(".")) : key;
    const group = grouped.getOrInsertComputed(first, () => (isNested ? new NestedPairs() : value));
    if (isNested && group instanceof NestedPairs) group.entries.push([key.slice(first.length + 1), value]);
    else if (!Object.is(group, value)) {
      const field = path + first;
      throw new McpcmdError("INVALID_ARGUMENTS", `Give "${field}" whole or by its keys, not both.`, {
        field,
      });
    }
  }
  return grouped;
}

/** The object that the pairs spell or, where the schema wants a list, the list that `0`, `1` and so on spell. */
function nest(
  { entries }: NestedPairs,
  variants: JsonObject[],
  schema: SchemaReader,
  field: string,
  unchecked: boolean,
): unknown {
  const grouped = Object.fromEntries(groupByFirstKey(entries, variants, `${field}.`));
  const takesList = variants.some(({ type }) => type === "array");
  const isList = takesList && Object.keys(grouped).every((key, index) => key === String(index));
  if (!isList && !schema.fits({}, variants)) {
    const advice = takesList ? ` Number its items from ${field}.0, with no gaps.` : "";
    const message = `Argument "${field}" must be ${schema.describe(variants)}.${advice}`;
    throw new McpcmdError("INVALID_ARGUMENTS", message, { field });
  }
  // A mistyped key or a misplaced switch has no type, and must not be refused for that reason. Any typed word, such
  // as "yes", may be meant as a switch's value.
  const asSwitches = mapValues(grouped, (value) => (value instanceof RawArgument ? true : null));
  if (!unchecked) checkNestedKeys(asSwitches, variants, schema, field);
  const nested = mapValues(grouped, (value, key) => {
    const own = isList
      ? schema.variantsOfItem(variants, Number(key))
      : (schema.variantsOfField(key, variants) ?? [{}]);
    if (value instanceof NestedPairs) return nest(value, own, schema, `${field}.${key}`, unchecked);
    return convertOrThrow(`${field}.${key}`, value as RawArgument, own, schema);
  });
  return isList ? Object.values(nested) : nested;
}

/** Even a schema that allows any further key does not mean `dry_run` by `dryRun`. */
function isRespelled(key: string, schema: SchemaReader): boolean {
  const fields = schema.fields();
  return !fields.some(({ name }) => name === key) && fields.some(({ name }) => isRespelling(key, name));
}

function unknownArgument(key: string, schema: SchemaReader): McpcmdError {
  const names = schema.fields().map(({ name }) => name);
  const known = names.length > 0 ? `The arguments are: ${names.join(", ")}.` : "There are none.";
  return unknownName("INVALID_ARGUMENTS", `Unknown argument "${key}". ${known}`, key, names, { field: key });
}

function ambiguousArgument(key: string, text: string): McpcmdError {
  const [asJson, asText] = [text, JSON.stringify(text)].map(
    (json) => `${shellLine([`${key}:=`])}${shellLine([json])}`,
  );
  const message = `The schema gives "${key}" no type, so its value could be JSON or text. Write ${asJson} for JSON, or ${asText} for text.`;
  return new McpcmdError("INVALID_ARGUMENTS", message, { field: key });
}

function convertOrThrow(
  key: string,
  raw: RawArgument,
  variants: JsonObject[],
  schema: SchemaReader,
): unknown {
  const value = convertRaw(raw, variants, schema);
  const ambiguous = findAmbiguousText(raw, value, variants, schema);
  if (ambiguous !== undefined) throw ambiguousArgument(key, ambiguous);
  if (value !== undefined) return value;
  const { length } = raw.items;
  const repeated = length > 1 ? `, which the ${length} values given for it do not make` : "";
  const message = `Argument "${key}" must be ${schema.describe(variants)}${repeated}.`;
  throw new McpcmdError("INVALID_ARGUMENTS", message, { field: key });
}

/** Nested objects often hold more than their schemas list, so only a near miss of a listed key, or a misplaced switch, is refused. */
function checkNestedKeys(value: unknown, variants: JsonObject[], schema: SchemaReader, path: string): void {
  if (Array.isArray(value)) {
    const lists = variants.filter(({ items, prefixItems }) => items ?? prefixItems);
    if (lists.length === 0) return;
    for (const [index, item] of value.entries()) {
      if (typeof item !== "object") continue;
      checkNestedKeys(item, schema.variantsOfItem(lists, index), schema, `${path}.${index}`);
    }
  } else if (isObject(value)) {
    const listed = propertyNames(variants);
    for (const [key, child] of Object.entries(value)) {
      const field = `${path}.${key}`;
      const childVariants = schema.variantsOfField(key, variants);
      const isTypoOf = (name: string): boolean =>
        isRespelling(key, name) || (!childVariants && !Object.hasOwn(value, name) && isNearMiss(key, name));
      const meant = listed.includes(key) ? undefined : listed.find(isTypoOf);
      if (meant !== undefined) {
        const message = `Unknown key "${key}" in the argument "${path}". Did you mean "${meant}"? ${UNCHECKED_ADVICE}`;
        throw new McpcmdError("INVALID_ARGUMENTS", message, { field, suggestions: [meant] });
      }
      if (childVariants) checkNestedKeys(child, childVariants, schema, field);
      else if (typeof child === "boolean" && isSwitch(key, schema)) {
        const message = `"${key}" is an argument of the tool itself, and no key of "${path}". ${UNCHECKED_ADVICE}`;
        throw new McpcmdError("INVALID_ARGUMENTS", message, { field });
      }
    }
  }
}

/** A server ignores a switch such as `dryRun` that stands one level too deep, and then makes a real write. */
function isSwitch(key: string, schema: SchemaReader): boolean {
  return schema.variantsOfField(key)?.some(({ type }) => type === "boolean") === true;
}

/** The defaults of the required arguments that are absent. One without a default is refused. */
function requiredDefaults(args: ReadonlyMap<string, unknown>, schema: SchemaReader): [string, unknown][] {
  const absent = schema.fields().filter(({ name, required }) => required && !args.has(name));
  const missing = absent.filter((field) => field.default === undefined);
  if (!missing[0]) return absent.map((field) => [field.name, field.default]);
  const list = missing.map(({ name, variants }) => `"${name}" (${schema.describe(variants)})`).join(", ");
  const message = `Missing required argument ${list}.`;
  throw new McpcmdError("INVALID_ARGUMENTS", message, { field: missing[0].name });
}
