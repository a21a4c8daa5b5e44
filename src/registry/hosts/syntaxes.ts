import { basename, sep } from "node:path";
import { resolveUserPath } from "../../base/user-path.ts";
import {
  type ConfigField,
  inputPlaceholder,
  type PlaceholderRef,
  type PlaceholderSyntax,
  parseVariable,
  type ReadPlaceholder,
  valueSyntax,
} from "../variables.ts";

const BRACED = /\$\{([^{}]*)\}/g;

/** What a file declares about each `${input:id}`, by id. */
export type DeclaredInputs = ReadonlyMap<
  string,
  { fallback?: string; description?: string; isVisible?: boolean }
>;

interface EditorOptions {
  /** Whether `${VAR}` is a variable everywhere, and not only in `env` and `headers`. */
  hasPlainVariables?: boolean;
  whenUnset?: string;
  inputs?: DeclaredInputs;
}

/** VS Code's placeholders, which its forks and Claude Code partly share. Any other `${…}` is left as it is. */
export function editorSyntax(workspace: string, home: string, options?: EditorOptions): PlaceholderSyntax {
  const { hasPlainVariables, whenUnset, inputs } = options ?? {};
  const predefined = new Map([
    ["workspaceFolder", workspace],
    ["workspaceRoot", workspace],
    ["workspaceFolderBasename", basename(workspace)],
    ["userHome", home],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  const fill = (
    placeholder: string,
    expression: string,
    read: ReadPlaceholder,
    field: ConfigField,
  ): string => {
    const value = predefined.get(expression);
    if (value !== undefined) return value;
    const [, kind, subject = ""] =
      /^(env|input|file|config|command|workspaceFolder):(?!-)(.+)$/s.exec(expression) ?? [];
    if (kind === "file") return read({ kind, path: resolveUserPath(workspace, subject, home) });
    if (kind === "input") {
      const { fallback, ...declared } = inputs?.get(subject) ?? {};
      return read({ ...inputPlaceholder(subject, { text: placeholder, ...declared }), fallback });
    }
    const variable = (kind === "env" || (!kind && hasPlainVariables)) && parseVariable(expression, whenUnset);
    if (variable) return read(variable);
    return kind ? read({ kind: "unavailable", text: placeholder }) : valueSyntax(placeholder, read, field);
  };
  return (text, read, field) =>
    text.replace(BRACED, (whole, expression: string) => fill(whole, expression, read, field));
}

/** `$VAR`, `${VAR}` and `${VAR:-fallback}`. */
export function shellSyntax(emptyWhenUnsetIn: readonly ConfigField[]): PlaceholderSyntax {
  return (text, read, field) =>
    text.replace(/\$(?:([A-Za-z_]\w*)|\{([^{}]*)\})/g, (placeholder, bare?: string, braced?: string) => {
      // An unset `$word` is left as it is, since it may be part of a password.
      const whenUnset = bare === undefined || emptyWhenUnsetIn.includes(field) ? "" : placeholder;
      const variable = parseVariable(bare ?? braced ?? "", whenUnset);
      return variable ? read(variable) : placeholder;
    });
}

/** Adds placeholders such as `${CLAUDE_PLUGIN_ROOT}` to a host's syntax. Their values are not expanded again. */
export function withNames(
  values: Readonly<Record<string, string | PlaceholderRef>>,
  syntax: PlaceholderSyntax = valueSyntax,
): PlaceholderSyntax {
  return (text, read, field) =>
    text.replace(/\$\{([^{}]*)\}|(?:(?!\$\{[^{}]*\}).)+/gs, (part, expression = "") => {
      const [name = ""] = expression.split(":-", 1);
      const value = Object.hasOwn(values, name) ? values[name] : undefined;
      if (value === undefined) return syntax(part, read, field);
      return typeof value === "string" ? value : read(value);
    });
}
