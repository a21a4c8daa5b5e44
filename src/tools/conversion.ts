import { isObject, type JsonObject, mapValues, parseJsonIfValid, toText } from "../base/json.ts";
import { refuseRepeatedKey } from "../base/repeated-key.ts";
import { parseBoolean, parseTypedNumber } from "../formats/options.ts";
import { allowedValues, type SchemaReader } from "./schema-reader.ts";

/** Text whose type the schema decides, or a JSON value that has its own. `mayBeJson`: nothing marks it as text. */
type Word = { text: string; mayBeJson?: boolean } | { value: unknown };

/** What a user typed for one argument, in pairs or after a flag. It becomes a value once the schema is known. */
export class RawArgument {
  readonly items: readonly Word[];
  /** True for a repeatable flag, where even one item is a list if the schema names no type. */
  readonly isList: boolean;

  constructor(items: readonly Word[], isList = false) {
    this.items = items;
    this.isList = isList;
  }

  /** The value when there is no schema to convert by. */
  asTyped(): unknown {
    const values = this.items.map((word) => ("text" in word ? word.text : word.value));
    return values.length === 1 && !this.isList ? values[0] : values;
  }
}

/** Converts the argument to a value that one of the variants allows, or `undefined` if there is none. */
export function convertRaw(raw: RawArgument, variants: readonly JsonObject[], schema: SchemaReader): unknown {
  const [only, another] = raw.items;
  if (only && !another && !(raw.isList && variants.some(isUntyped))) {
    const value = convertTyped(only, variants, schema);
    // Strict JSON is never wrapped in a list that the user did not write.
    if (value !== undefined || "value" in only) return value;
  }
  for (const variant of variants.filter(mayBeList)) {
    const items = raw.items.map((word, index) =>
      convertTyped(word, schema.variantsOfItem([variant], index), schema),
    );
    if (!items.includes(undefined)) return items;
  }
  return undefined;
}

/** The first text such as `5` or `true` that stayed text in `converted` only because the schema names no type. */
export function findAmbiguousText(
  raw: RawArgument,
  converted: unknown,
  variants: readonly JsonObject[],
  schema: SchemaReader,
): string | undefined {
  for (const [index, word] of raw.items.entries()) {
    if (!("text" in word) || !word.mayBeJson) continue;
    const isItem = Array.isArray(converted);
    if ((isItem ? converted[index] : converted) !== word.text) continue;
    const own = isItem ? schema.variantsOfItem(variants.filter(mayBeList), index) : variants;
    if (
      schema.fits(
        word.text,
        own.filter((variant) => !isUntyped(variant)),
      )
    )
      continue;
    const value = parseJsonIfValid(word.text, "An argument");
    if (value !== undefined && typeof value !== "string") return word.text;
  }
  return undefined;
}

/**
 * Converts to and from text where the schema would refuse a value as it stands: "3" where it takes a number, or
 * an object where it takes only text. All else stays as it is, for the server to judge.
 */
export function convert(value: unknown, variants: readonly JsonObject[], schema: SchemaReader): unknown {
  if (value === undefined || value === null) return value;
  const allowing = (type: string): JsonObject[] =>
    variants.filter((variant) => (variant.type ?? type) === type);

  const lists = Array.isArray(value) ? allowing("array") : [];
  if (Array.isArray(value) && lists.length > 0) {
    return value.map((item, index) => convert(item, schema.variantsOfItem(lists, index), schema));
  }
  const objects = isObject(value) ? allowing("object") : [];
  if (isObject(value) && objects.length > 0) {
    return mapValues(value, (field, name) =>
      convert(field, schema.variantsOfField(name, objects) ?? [{}], schema),
    );
  }
  if (schema.fits(value, variants)) return value;
  const converted = convertWord({ text: toText(value) }, variants, schema);
  return converted === undefined ? value : converted;
}

/** As `convertWord`, for what a user has typed and can therefore mend. */
function convertTyped(word: Word, variants: readonly JsonObject[], schema: SchemaReader): unknown {
  const value = convertWord(word, variants, schema);
  if ("text" in word && typeof value === "object") refuseRepeatedKey(word.text, "An argument");
  return value;
}

/** Text stays text wherever the schema allows it. */
function convertWord(word: Word, variants: readonly JsonObject[], schema: SchemaReader): unknown {
  if ("value" in word) return schema.fits(word.value, variants) ? word.value : undefined;
  const { text } = word;
  if (schema.fits(text, variants)) return text;
  const value = parseBoolean(text) ?? parseTypedNumber(text) ?? parseJsonIfValid(text, "An argument");
  return value !== undefined && typeof value !== "string" && schema.fits(value, variants) ? value : undefined;
}

function mayBeList(variant: JsonObject): boolean {
  return variant.type === "array" || isUntyped(variant);
}

function isUntyped(variant: JsonObject): boolean {
  return variant.type === undefined && !allowedValues(variant);
}
