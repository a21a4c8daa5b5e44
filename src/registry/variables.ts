import { type Environment, readVariable } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { DOLLAR, fillText } from "../formats/template.ts";
import { readText } from "../platform/files.ts";

/** The field that a string belongs to. Some hosts expand them differently. */
export type ConfigField = "command" | "args" | "cwd" | "env" | "envFile" | "url" | "headers" | "auth";

/** Fills the variables in one string of a definition. Throws `CONFIG_UNRESOLVED` for one that has no value. */
export type ExpandField = (text: string, field: ConfigField) => string;

/** A value that the host would ask its user for. */
export interface Input {
  /** The placeholder, such as `${input:id}`. */
  text: string;
  description?: string;
  /** It is no secret, so the terminal may show it. */
  isVisible?: boolean;
}

interface VariableRef {
  kind: "variable";
  name: string;
  /** The definition's own value for a variable that is unset or empty. */
  fallback?: string;
  /** The fallback is only for a variable that is unset. */
  mayBeEmpty?: boolean;
  /** The host goes on if it is unset in `env` or `headers`. With `""` that value is left out; other text stands in. */
  whenUnset?: string;
  /** The input whose value this variable supplies. */
  input?: Input;
}

/** What a placeholder asks for, whichever way its host spells it. */
export type PlaceholderRef =
  VariableRef | { kind: "file"; path: string } | { kind: "unavailable"; text: string };

export type ReadPlaceholder = (placeholder: PlaceholderRef) => string;

/**
 * A host's way of writing placeholders. It gets their values from `read`, so the same code can resolve a server,
 * compare two, and list what an unapproved one would read.
 */
export type PlaceholderSyntax = (text: string, read: ReadPlaceholder, field: ConfigField) => string;

export const PATH_FIELDS: readonly ConfigField[] = ["command", "args", "cwd", "envFile"];

const VALUE_FIELDS: readonly ConfigField[] = ["env", "headers"];

/** Marks where an empty variable was. Unicode reserves this code point for such internal use. */
const EMPTY = "\uFFFF";
/** A mark before a slash, at the start of a word or as in `--root=`, `-I` and `file://`, but not as a URL's port. */
const EMPTY_PATH_START = /\uFFFF(?<=(?:^|^-\w|[\s"'=:,;]|file:\/\/).)(?<!:\/\/[^\s/]*:.)\uFFFF*[\\/]/;

/** Refuses an unset variable wherever it decides what is run or reached, even if the host would go on. */
export function withStrictTargets(syntax: PlaceholderSyntax): PlaceholderSyntax {
  return (text, read, field) => {
    const readStrictly: ReadPlaceholder = (placeholder) =>
      read(placeholder.kind === "variable" ? { ...placeholder, whenUnset: undefined } : placeholder);
    if (!PATH_FIELDS.includes(field))
      return syntax(text, VALUE_FIELDS.includes(field) ? read : readStrictly, field);
    return expandPath((markEmpty) => {
      const readAndMark: ReadPlaceholder = (placeholder) => {
        const value = readStrictly(placeholder);
        if (value !== "" || placeholder.kind !== "variable") return value;
        // `${VAR:-}` asks for empty text. An input's empty default does not.
        return placeholder.fallback === "" && !placeholder.input ? "" : markEmpty(placeholder.name);
      };
      return syntax(text, readAndMark, field);
    });
  };
}

/** Keeps `${DIR}/` from becoming `/`. For each empty variable, `expand` puts in what `markEmpty` gives. */
export function expandPath(expand: (markEmpty: (name: string) => string) => string): string {
  const names: string[] = [];
  const text = expand((name) => {
    names.push(name);
    return EMPTY;
  });
  const index = text.search(EMPTY_PATH_START);
  if (index < 0) return text.replaceAll(EMPTY, "");
  const name = names[text.slice(0, index).split(EMPTY).length - 1];
  const message = `The variable ${name} is empty, so a path would start at the root.`;
  throw new McpcmdError("CONFIG_UNRESOLVED", message);
}

export function readPlaceholder(placeholder: PlaceholderRef, environment: Environment): string {
  if (placeholder.kind === "file") {
    environment.beforeRead?.(placeholder.path);
    return readText(placeholder.path, limits.configBytes, "CONFIG_UNRESOLVED").trim();
  }
  if (placeholder.kind === "unavailable") {
    throw new McpcmdError("CONFIG_UNRESOLVED", `${placeholder.text} has no value here.`);
  }
  const { name, fallback, mayBeEmpty, whenUnset, input } = placeholder;
  const given = readVariable(name, environment);
  const value = (given === "" && !mayBeEmpty ? (fallback ?? given) : given) ?? fallback ?? whenUnset;
  if (value !== undefined) return value;
  const message = input
    ? `${input.text} has no value. Set ${name}, or use the server on a terminal, which asks for it once.`
    : `The variable ${name} is not set.`;
  throw new McpcmdError("CONFIG_UNRESOLVED", message);
}

export function inputPlaceholder(id: string, input: Input): VariableRef {
  return { kind: "variable", name: `MCPCMD_INPUT_${id.replace(/\W/g, "_").toUpperCase()}`, input };
}

/** What every host's files have at least: `${VAR}` in the values of `env` and `headers`. */
export const valueSyntax: PlaceholderSyntax = (text, read, field) => {
  if (!VALUE_FIELDS.includes(field)) return text;
  return text.replace(/\$\{([A-Za-z_]\w*)\}/g, (_, name: string) =>
    read({ kind: "variable", name, whenUnset: "" }),
  );
};

/** Parses `VAR`, `env:VAR` or `VAR:-fallback`. */
export function parseVariable(expression: string, whenUnset?: string): PlaceholderRef | undefined {
  const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(expression) ?? [];
  return name === undefined ? undefined : { kind: "variable", name, fallback, whenUnset };
}

/** The own config's syntax: `${VAR}`, `${VAR:-fallback}`, `${env:VAR}`, `${workspaceFolder}`, `${userHome}`. */
export function ownSyntax({ cwd, home }: Environment): PlaceholderSyntax {
  return (text, read) =>
    fillText(text, DOLLAR, (expression) => {
      if (expression === "workspaceFolder") return cwd;
      if (expression === "userHome") return home;
      return read(parseVariable(expression) ?? { kind: "unavailable", text: `\${${expression}}` });
    });
}
