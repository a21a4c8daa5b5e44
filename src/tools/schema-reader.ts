import { tryOrUndefined } from "../base/errors.ts";
import {
  asArray,
  asObject,
  isExactNumber,
  isObject,
  isSameJson,
  type JsonObject,
  mapValues,
  toText,
  valueAtKeys,
} from "../base/json.ts";

// Unions of unions multiply. A union with more alternatives than this is read as one for each type.
const MAX_VARIANTS = 64;
const MAX_DEPTH = 256;
const MAX_KEYS_SHOWN = 6;
const ANYTHING: JsonObject[] = [{}];

const readers = new WeakMap<JsonObject, SchemaReader>();

/**
 * Reads a tool's JSON Schema as a list of variants: plain schemas with `$ref`, `allOf` and unions resolved.
 * What cannot be understood, such as a dangling `$ref`, allows anything and is left for the server to judge.
 */
export class SchemaReader {
  readonly #root: JsonObject;
  readonly #known = new Map<JsonObject, JsonObject[]>();
  #fields?: SchemaField[];
  #arguments?: Map<string, JsonObject[] | undefined>;
  #depth = 0;

  constructor(root: unknown) {
    this.#root = asObject(root);
  }

  /** A cached reader, so that many calls to a tool resolve its schema once. */
  static of(root: unknown): SchemaReader {
    return readers.getOrInsertComputed(asObject(root), (schema) => new SchemaReader(schema));
  }

  /** The named arguments, in the schema's order. */
  fields(): SchemaField[] {
    this.#fields ??= this.fieldsOf(this.variantsOf(this.#root));
    return this.#fields;
  }

  /** The named keys of an object that has these variants. */
  fieldsOf(variants: JsonObject[]): SchemaField[] {
    const names = variants.flatMap((each) => [
      ...propertyNames([each]),
      ...asArray(each.required).map(String),
    ]);
    const requiredSets = variants.map((variant) => new Set(asArray(variant.required)));
    return [...new Set(names)].map((name) => {
      const own = this.variantsOfField(name, variants) ?? ANYTHING;
      return {
        name,
        variants: own,
        required: requiredSets.every((required) => required.has(name)),
        default: own.find((variant) => "default" in variant)?.default,
      };
    });
  }

  /**
   * The variants of an argument, or of a property of an object whose variants are `owners`.
   * `undefined` if the owners have `properties`, and neither list nor explicitly allow this name.
   */
  variantsOfField(name: string, owners = this.variantsOf(this.#root)): JsonObject[] | undefined {
    const schemas = owners.flatMap((variant) => schemasOfField(variant, name));
    if (schemas.length > 0) return this.#variantsOfAll(schemas);
    return owners.some(isClosed) ? undefined : ANYTHING;
  }

  /** As `variantsOfField`, for an argument. Those of the named ones are worked out once. */
  variantsOfArgument(name: string): JsonObject[] | undefined {
    this.#arguments ??= new Map(this.fields().map((field) => [field.name, this.variantsOfField(field.name)]));
    return this.#arguments.get(name) ?? this.variantsOfField(name);
  }

  /** A tuple gives each place its own schema: in `prefixItems`, or in older drafts as a list in `items`. */
  variantsOfItem(lists: readonly JsonObject[], index: number): JsonObject[] {
    return this.#variantsOfAll(
      lists.map(({ prefixItems, items }) => asArray(prefixItems ?? items)[index] ?? items),
    );
  }

  #variantsOfAll(schemas: readonly unknown[]): JsonObject[] {
    const variants = [...new Set(schemas.flatMap((schema) => this.variantsOf(schema)))];
    if (variants.length <= MAX_VARIANTS) return variants;
    const kinds = Map.groupBy(variants, (variant) => (allowedValues(variant) ? "enum" : variant.type));
    return [...kinds.values()].map(unite);
  }

  /** Whether the schema says that there are no arguments at all. */
  takesNothing(): boolean {
    const allowsNoExtras = (variant: JsonObject): boolean =>
      isClosed(variant) && !variant.additionalProperties && !variant.patternProperties;
    return this.fields().length === 0 && this.variantsOf(this.#root).every(allowsNoExtras);
  }

  variantsOf(schema: unknown): JsonObject[] {
    if (!isObject(schema) || this.#depth > MAX_DEPTH) return ANYTHING;
    let variants = this.#known.get(schema);
    if (!variants) {
      // A placeholder, so that a `$ref` back to this schema does not recurse for ever.
      this.#known.set(schema, [{}]);
      this.#depth++;
      variants = this.#flatten(schema);
      this.#depth--;
      this.#known.set(schema, variants);
    }
    return variants;
  }

  /** Whether any variant allows the value. Only types, `enum` and `const` are checked. */
  fits(value: unknown, variants: readonly JsonObject[]): boolean {
    if (variants.some((variant) => allowedValues(variant)?.some((choice) => isSameJson(choice, value))))
      return true;
    const types = [undefined, ...typesOfValue(value)];
    const fitting = variants.filter(
      (variant) => !allowedValues(variant) && types.some((type) => type === variant.type),
    );
    // Trying each kind of list apart would take exponential time in a recursive schema.
    return (
      fitting.length > 0 &&
      asArray(value).every((item, index) => this.fits(item, this.variantsOfItem(fitting, index)))
    );
  }

  /** The variants as a short type, such as `string[] | null` or `{path, depth?}`. */
  describe(variants: readonly JsonObject[], depth = 0): string {
    const names = variants.flatMap((variant) => {
      const choices = allowedValues(variant);
      if (choices) return choices.map((choice) => JSON.stringify(choice));
      const keys = Object.keys(asObject(variant.properties));
      if (keys.length > 0 && keys.length <= MAX_KEYS_SHOWN) {
        return `{${keys.map((key) => (asArray(variant.required).includes(key) ? key : `${key}?`)).join(", ")}}`;
      }
      if (variant.type !== "array" || depth > 2 || variants.length > MAX_KEYS_SHOWN)
        return toText(variant.type ?? "any");
      const item = this.describe(this.variantsOf(variant.items), depth + 1);
      return item.includes(" | ") ? `(${item})[]` : `${item}[]`;
    });
    return [...new Set(names)].join(" | ");
  }

  #flatten({ $ref, allOf, anyOf, oneOf, ...own }: JsonObject): JsonObject[] {
    const types = [own.type].flat().concat(own.nullable === true && own.type ? ["null"] : []);
    const alternatives = [
      types.map((type) => ({ ...own, type: JSON_TYPES.has(type) ? type : undefined })),
      ...(typeof $ref === "string" ? [this.variantsOf(resolvePointer(this.#root, $ref))] : []),
      ...asArray(allOf).map((part) => this.variantsOf(part)),
      ...[anyOf, oneOf].map((union) => this.#variantsOfAll(asArray(union))),
    ];
    let variants: JsonObject[] = [{}];
    for (const next of alternatives) {
      const count = variants.length * next.length;
      if (count > 0 && count <= MAX_VARIANTS)
        variants = variants.flatMap((a) => next.map((b) => merge(a, b)));
    }
    return variants;
  }
}

export interface SchemaField {
  name: string;
  variants: JsonObject[];
  required: boolean;
  default?: unknown;
}

const JSON_TYPES = new Set<unknown>(["string", "number", "integer", "boolean", "object", "array", "null"]);

/** The part of a schema that a `$ref` such as `#/$defs/id` points to. */
export function resolvePointer(root: JsonObject, reference: string): unknown {
  if (!/^#(?:\/|$)/.test(reference)) return undefined;
  const [, ...escaped] = reference
    .split("/")
    .map((key) => tryOrUndefined(() => decodeURIComponent(key)) ?? key);
  const keys = escaped.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return valueAtKeys(root, keys);
}

/** The keys that any of these variants lists. */
export function propertyNames(variants: readonly JsonObject[]): string[] {
  return variants.flatMap((variant) => Object.keys(asObject(variant.properties)));
}

export function allowedValues(variant: JsonObject): unknown[] | undefined {
  if ("const" in variant) return [variant.const];
  if (!Array.isArray(variant.enum)) return undefined;
  return variant.nullable === true ? [...variant.enum, null] : variant.enum;
}

/** The variant that asks for what both do. */
function merge(a: JsonObject, b: JsonObject): JsonObject {
  // Keeping `b` itself lets a union see that two of its branches are one.
  if (Object.values(a).every((value) => value === undefined)) return b;
  const required = [...new Set([...asArray(a.required), ...asArray(b.required)])];
  return {
    ...b,
    ...a,
    type: b.type ?? a.type,
    properties: mergeProperties(a.properties, b.properties),
    required,
  };
}

function mergeProperties(a: unknown, b: unknown): unknown {
  if (!isObject(a) || !isObject(b)) return isObject(a) ? a : b;
  // A union's branch often adds only a bound to a property whose type is declared beside the union.
  return {
    ...a,
    ...mapValues(b, (schema, name) => (Object.hasOwn(a, name) ? { allOf: [a[name], schema] } : schema)),
  };
}

/** One variant that allows whatever any of these does. They have one type, or all list their values. */
function unite(variants: JsonObject[]): JsonObject {
  const [first = {}] = variants;
  if (allowedValues(first)) return { enum: [...new Set(variants.flatMap((each) => allowedValues(each)))] };
  const entries = variants.flatMap(({ properties }) => Object.entries(asObject(properties)));
  const properties = [...Map.groupBy(entries, ([name]) => name)].map(([name, same]) => [
    name,
    { anyOf: same.map(([, schema]) => schema) },
  ]);
  return {
    type: first.type,
    properties: variants.some(isClosed) ? Object.fromEntries(properties) : undefined,
    required: [
      ...variants.map(({ required }) => new Set(asArray(required))).reduce((a, b) => a.intersection(b)),
    ],
    additionalProperties:
      variants.some((each) => each.additionalProperties || each.patternProperties) || undefined,
    items: { anyOf: variants.map(({ items }) => items) },
  };
}

function isClosed(variant: JsonObject): boolean {
  return isObject(variant.properties) || variant.additionalProperties === false;
}

function schemasOfField(variant: JsonObject, name: string): unknown[] {
  const properties = asObject(variant.properties);
  if (Object.hasOwn(properties, name)) return [properties[name]];
  const patterned = Object.entries(asObject(variant.patternProperties)).filter(([pattern]) =>
    tryOrUndefined(() => new RegExp(pattern).test(name)),
  );
  if (patterned.length > 0) return patterned.map(([, schema]) => schema);
  if (variant.additionalProperties) return [variant.additionalProperties];
  return asArray(variant.required).includes(name) ? [true] : [];
}

function typesOfValue(value: unknown): string[] {
  if (value === null) return ["null"];
  if (Array.isArray(value)) return ["array"];
  if (typeof value !== "number" && !isExactNumber(value)) return [typeof value];
  return Number.isInteger(Number(toText(value))) ? ["number", "integer"] : ["number"];
}
