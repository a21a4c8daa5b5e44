import * as v from "valibot";
import {
  isExactNumber,
  isObject,
  type KeyPath,
  mapValues,
  parseNumber,
  plainNumber,
  toText,
  valueAtKeys,
} from "../base/json.ts";
import { withoutNullish } from "../base/records.ts";
import { check, type Problem, problemAt } from "../formats/document.ts";
import { mapOf } from "../formats/object-schemas.ts";
import { parseBoolean } from "../formats/options.ts";
import { objectAt, type SourceFile } from "./source-file.ts";

/** Where one layer of an entry is written. An entry has several if its host merges files. */
export interface EntryLayer {
  file: SourceFile;
  at: KeyPath;
}

/** Turns a number or a boolean into text, as in `"args": [8080]`. Anything else is left as it is. */
export function scalarAsText(value: unknown): unknown {
  return typeof value === "number" || typeof value === "boolean" || isExactNumber(value)
    ? toText(value)
    : value;
}

const textSchema = v.pipe(v.unknown(), v.transform(scalarAsText), v.string());
const textListSchema = v.array(textSchema);
const textMapSchema = mapOf(v.nullable(textSchema));
const toNumber = (value: unknown): unknown =>
  plainNumber(typeof value === "string" ? (parseNumber(value) ?? value) : value);

/**
 * One server as it is written in a file. Each reader takes a dotted key, gives `undefined` if it is absent or null,
 * and records a value of the wrong type as a problem. Keys that are never read, such as other hosts', are ignored.
 */
export class Entry {
  readonly name: string;
  /** The nearest layer comes first. */
  readonly layers: readonly [EntryLayer, ...EntryLayer[]];
  readonly written: unknown;
  /** Why the entry cannot be used. */
  readonly problems: Problem[] = [];
  /** Settings that are not honoured. */
  readonly warnings: Problem[] = [];

  constructor(name: string, layers: readonly [EntryLayer, ...EntryLayer[]]) {
    this.name = name;
    this.layers = layers;
    this.written = layers.map(({ file, at }) => valueAtKeys(file.content, at)).reduceRight(overlay);
  }

  get file(): SourceFile {
    return this.layers[0].file;
  }

  raw(key: string): unknown {
    return valueAtKeys(this.written, splitKey(key)) ?? undefined;
  }

  read<T>(key: string, schema: v.GenericSchema<unknown, T>, value = this.raw(key)): T | undefined {
    if (value === undefined) return undefined;
    const { file, at } = this.#locate(key);
    const checked = check(schema, file.document, value, at);
    this.problems.push(...(checked.problems ?? []));
    return checked.value;
  }

  /** Empty text counts as absent. */
  text(key: string): string | undefined {
    return this.read(key, textSchema) || undefined;
  }

  texts(key: string): string[] | undefined {
    return this.read(key, textListSchema);
  }

  textMap(key: string): Record<string, string> | undefined {
    const map = this.read(key, textMapSchema);
    return map && withoutNullish(map);
  }

  number(key: string): number | undefined {
    return this.read(key, v.number(), toNumber(this.raw(key)));
  }

  flag(key: string): boolean | undefined {
    const value = this.raw(key);
    return this.read(key, v.boolean(), typeof value === "string" ? (parseBoolean(value) ?? value) : value);
  }

  /** A duration in milliseconds, from one in units of `unitMs`. Zero and less count as absent. */
  duration(key: string, unitMs: number): number | undefined {
    const count = toNumber(this.raw(key));
    if (typeof count === "number") return count > 0 ? Math.ceil(count * unitMs) : undefined;
    this.ignore([key], "it is not a number");
    return undefined;
  }

  /** A problem at this key, or with `""` at the entry as a whole. */
  problem(key: string, message: string): Problem {
    const { file, at } = this.#locate(key);
    return problemAt(file.document, at, message);
  }

  fail(key: string, message: string): void {
    this.problems.push(this.problem(key, message));
  }

  /** Reports each of these keys that is set as one that mcpcmd cannot honour. */
  ignore(keys: readonly string[], reason: string): void {
    for (const key of keys) {
      if (this.raw(key) !== undefined) this.warnings.push(this.problem(key, `is ignored: ${reason}.`));
    }
  }

  /** The nearest layer that has this key, and the key's whole path in that layer's file. */
  #locate(key: string): EntryLayer {
    const all = this.layers.map(({ file, at }) => ({ file, at: [...at, ...splitKey(key)] }));
    const found = all.find(({ file, at }) => valueAtKeys(file.content, at) !== undefined);
    return found ?? { file: this.file, at: [...this.layers[0].at, ...splitKey(key)] };
  }
}

export function entriesAt(file: SourceFile, at: KeyPath): Entry[] {
  return Object.keys(objectAt(file, at)).map((name) => new Entry(name, [{ file, at: [...at, name] }]));
}

function splitKey(key: string): string[] {
  return key ? key.split(".") : [];
}

function overlay(below: unknown, above: unknown): unknown {
  if (!isObject(below) || !isObject(above)) return above;
  return { ...below, ...mapValues(above, (value, key) => overlay(valueAtKeys(below, [key]), value)) };
}
