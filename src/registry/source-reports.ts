import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import type { Problem } from "../formats/document.ts";
import type { Definition } from "./host.ts";
import { normalizeDefinition } from "./normalize.ts";
import { findOmissions, variablesOf } from "./resolve.ts";
import type { ScanResult } from "./scan.ts";
import type { ServerSource } from "./server.ts";
import type { SourceFile } from "./source-file.ts";
import { type PlaceholderSyntax, type ReadPlaceholder, readPlaceholder } from "./variables.ts";

/** What is `invalid` cannot be used, an `unresolved` server lacks a value, and an `ignored` setting has no effect. */
const KINDS = ["invalid", "unresolved", "ignored"] as const;

export interface SourceReport extends ServerSource {
  status: SourceFile["status"];
  servers: string[];
  disabled: string[];
  problems: (Problem & { kind: (typeof KINDS)[number] })[];
}

/** The servers and problems of each file. */
export function reportSources({ files, definitions }: ScanResult, environment: Environment): SourceReport[] {
  const byFile = Map.groupBy(definitions, ({ entry }) => entry.file.path);
  return files.map((file) => {
    const { provider, scope, path, status } = file;
    const found = byFile.get(path) ?? [];
    const enabled = found.filter(({ isEnabled }) => isEnabled);
    const usable = enabled.filter(({ problems }) => problems.length === 0);
    const problemsByKind = {
      invalid: [...new Set([file, ...enabled].flatMap(({ problems }) => problems))],
      unresolved: usable.flatMap((definition) => findUnresolved(definition, environment)),
      ignored: found.flatMap(({ entry }) => entry.warnings),
    };
    const problems = KINDS.flatMap((kind) => problemsByKind[kind].map((problem) => ({ kind, ...problem })));
    const disabled = found.filter(({ isEnabled }) => !isEnabled).map(({ name }) => name);
    return { provider, scope, path, status, servers: usable.map(({ name }) => name), disabled, problems };
  });
}

function findUnresolved(definition: Definition, surroundings: Environment): Problem[] {
  const environment = { ...surroundings, variables: variablesOf(definition) };
  const messages = new Set(findOmissions(definition, environment).map(({ message }) => message));
  const noteFailure = (fill: () => string): string => {
    try {
      return fill();
    } catch (error) {
      messages.add(messageOf(error));
      return "unresolved";
    }
  };
  // Neither files nor the keychain are read, since the definition may not be approved.
  const read: ReadPlaceholder = (placeholder) =>
    placeholder.kind === "file" || "input" in placeholder
      ? "unread"
      : noteFailure(() => readPlaceholder(placeholder, environment));
  const syntax: PlaceholderSyntax = (text, _, field) =>
    noteFailure(() => definition.syntax(text, read, field));
  for (const placeholder of normalizeDefinition({ ...definition, syntax }).placeholders) read(placeholder);
  return [...messages].map((message) => definition.entry.problem("", message));
}
