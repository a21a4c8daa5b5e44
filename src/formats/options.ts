import { McpcmdError } from "../base/errors.ts";
import { type ExactNumber, isSameJson, parseJsonIfValid, parseNumber, toText } from "../base/json.ts";
import { refuseRepeatedKey } from "../base/repeated-key.ts";

interface ValueTypes {
  string: string;
  bool: boolean;
  number: number | ExactNumber;
  int: number | ExactNumber;
  json: unknown;
  list: string[];
}

export type OptionType = keyof ValueTypes;

export const optionTypes = [
  "string",
  "bool",
  "number",
  "int",
  "json",
  "list",
] as const satisfies OptionType[];

/** One flag, whether it is built in, declared in a manifest or made from a pipeline's arguments. */
export interface Option {
  type: OptionType;
  description?: string;
  /** With its dashes. By default it follows from the option's key: `dryRun` is `--dry-run`. */
  flag?: string;
  /** What help calls the value, such as `PATH`. */
  placeholder?: string;
  required?: boolean;
  default?: unknown;
  choices?: readonly unknown[];
  /** With it, stdout holds a bare value in place of the envelope. */
  isBare?: boolean;
  /** The word `null` is JSON's null, whatever the type. */
  nullable?: boolean;
}

/** An option from a manifest or a pipeline. */
export type DeclaredOption = Option & { flag: string };

/** A command's flags, by the key that each value gets. */
export type OptionTable = Readonly<Record<string, Option>>;

export type OptionValues<O extends OptionTable> = {
  [Key in keyof O]?: O[Key] extends { choices: readonly (infer Choice)[] }
    ? Choice
    : ValueTypes[O[Key]["type"]];
};

export function flagOf(key: string, option: Option): string {
  return option.flag ?? `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** The name that a flag's value goes by in a scope: `--dry-run` is `dryRun`. */
export function keyOf(flag: string): string {
  return flag.replace(/^-+/, "").replace(/-+(\w)/g, (_, letter: string) => letter.toUpperCase());
}

/** Any name as lower-case words with dashes between them. */
export function toKebab(name: string, fallback: string): string {
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, "-")
    .match(/[a-z\d]+/gi);
  return words?.join("-").toLowerCase() ?? fallback;
}

const booleans = new Map([
  ["true", true],
  ["false", false],
]);

export function parseBoolean(text: string): boolean | undefined {
  return booleans.get(text.toLowerCase());
}

/** A number as people type it, such as `.5`. */
export function parseTypedNumber(text: string): number | ExactNumber | undefined {
  return parseNumber(text.trim().replace(/^(-?)\./, "$10."));
}

function parseInteger(text: string): number | ExactNumber | undefined {
  return /^-?\d+$/.test(text.trim()) || Number.isInteger(Number(text)) ? parseTypedNumber(text) : undefined;
}

const readers: Record<OptionType, { expected: string; read(text: string): unknown }> = {
  string: { expected: "text", read: (text) => text },
  list: { expected: "text", read: (text) => text },
  bool: { expected: "true or false", read: parseBoolean },
  number: { expected: "a number", read: parseTypedNumber },
  int: { expected: "a whole number", read: parseInteger },
  json: { expected: "JSON", read: (text) => parseJsonIfValid(text, "The value") },
};

function readValue(flag: string, { type, choices, nullable }: Option, text: string): unknown {
  if (nullable && text === "null") return null;
  const value = readers[type].read(text);
  if (value === undefined) {
    throw new McpcmdError("USAGE_ERROR", `${flag} takes ${readers[type].expected}, not "${text}".`);
  }
  if (type === "json") refuseRepeatedKey(text, flag);
  if (choices && !choices.some((choice) => toText(choice) === toText(value) || isSameJson(choice, value))) {
    throw new McpcmdError(
      "USAGE_ERROR",
      `${flag} takes one of ${choices.map(toText).join(", ")}, not "${text}".`,
    );
  }
  return value;
}

/** Holds a value from a file or a program to the rules of the command line, and gives what that would. */
export function readWritten(value: unknown, option: DeclaredOption): unknown {
  if (option.type === "json") return value;
  const read = (item: unknown): unknown => readValue(option.flag, option, toText(item));
  return option.type === "list" ? [value].flat().map(read) : read(value);
}

/** Turns the texts given for each flag into typed values, with defaults. A mistake is a `USAGE_ERROR`. */
export function readOptions<O extends OptionTable>(
  options: O,
  given: ReadonlyMap<string, readonly string[]>,
): OptionValues<O> {
  const entries = Object.entries(options).flatMap(([key, option]) => {
    const flag = flagOf(key, option);
    const values = given.get(flag)?.map((text) => readValue(flag, option, text));
    if (values && option.type === "list") return [[key, values]];
    if (values && values.length > 1 && option.type !== "bool") {
      throw new McpcmdError("USAGE_ERROR", `${flag} can be given only once.`);
    }
    const value = values ? values.at(-1) : option.default;
    if (value === undefined && option.required) throw new McpcmdError("USAGE_ERROR", `${flag} is required.`);
    return value === undefined ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}
