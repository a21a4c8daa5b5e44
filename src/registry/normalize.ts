import { resolve } from "node:path";
import { isSameJson, mapValues } from "../base/json.ts";
import { withoutUndefined } from "../base/records.ts";
import { splitWords } from "../base/shell.ts";
import { credentialVariables, type ServerConfig } from "./config-schema.ts";
import { expandAuth, resolveRoots } from "./endpoint.ts";
import { pointsInto } from "./folders.ts";
import type { Definition } from "./host.ts";
import { transportOf } from "./server.ts";
import type { ExpandField, PlaceholderRef } from "./variables.ts";

/** What a definition would do, worked out without reading any variable or file. */
export interface NormalizedDefinition {
  /** In one spelling for all hosts, so that equal configs reach the same server in the same way. */
  config: ServerConfig;
  /** Where its program starts. */
  folder?: string;
  envFile?: string;
  placeholders: PlaceholderRef[];
}

/** Identical definitions of one name, in order. */
export type DuplicateGroup = [Definition, ...Definition[]];

export function normalizeDefinition(definition: Definition): NormalizedDefinition {
  const { config, syntax, folder, envFile, helperShell } = definition;
  const { command, args = [], cwd = ".", env = {}, envVars = [], url, headers = {}, auth } = config;
  const placeholders: PlaceholderRef[] = [
    ...envVars.map((name) => ({ kind: "variable", name, whenUnset: "" }) as const),
    ...credentialVariables(config).map((name) => ({ kind: "variable", name }) as const),
  ];
  const note = (placeholder: PlaceholderRef): string => {
    placeholders.push(placeholder);
    return `‹${describePlaceholder(placeholder)}›`;
  };
  const expand: ExpandField = (text, field) => syntax(text, note, field);
  const normalized = withoutUndefined({
    ...config,
    type: transportOf(config),
    command: command && expand(command, "command"),
    args: args.map((arg) => expand(arg, "args")),
    env: mapValues(env, (value) => expand(value, "env")),
    url: url && expand(url, "url"),
    headers: mapValues(headers, (value) => expand(value, "headers")),
    auth: auth && expandAuth(auth, expand),
    tls: config.tls && mapValues(config.tls, (path = "") => resolve(folder, expand(path, "cwd"))),
    roots: config.roots && resolveRoots(config.roots, { folder, expand }),
    cwd: undefined,
    description: undefined,
    enabled: undefined,
    allowedTools: undefined,
    disabledTools: undefined,
  });
  if (url && config.headersHelper)
    return { config: normalized, folder: helperShell?.cwd ?? folder, placeholders };
  if (url) return { config: normalized, placeholders };
  return {
    config: normalized,
    folder: resolve(folder, expand(cwd, "cwd")),
    envFile: envFile && resolve(folder, expand(envFile, "envFile")),
    placeholders,
  };
}

export function describePlaceholder(placeholder: PlaceholderRef): string {
  if (placeholder.kind === "file") return `the file ${placeholder.path}`;
  if (placeholder.kind === "unavailable") return placeholder.text;
  const { name, fallback } = placeholder;
  return fallback === undefined ? `$${name}` : `$${name} or else ${JSON.stringify(fallback)}`;
}

/** Groups identical definitions, in the order of each group's first. */
export function groupDuplicates(definitions: readonly Definition[]): DuplicateGroup[] {
  const groups: DuplicateGroup[] = [];
  const groupsByName = new Map<string, DuplicateGroup[]>();
  for (const definition of definitions) {
    const sameName = groupsByName.getOrInsert(definition.name, []);
    const duplicates = sameName.find((group) => group.every((member) => areIdentical(member, definition)));
    if (duplicates) {
      duplicates.push(definition);
      continue;
    }
    const group: DuplicateGroup = [definition];
    sameName.push(group);
    groups.push(group);
  }
  return groups;
}

export function areIdentical(one: Definition, other: Definition): boolean {
  if (one.problems.length > 0 || other.problems.length > 0) return false;
  const [first, second] = [normalizeDefinition(one), normalizeDefinition(other)];
  // A host's own files can give a variable another value than it has elsewhere.
  const valuesOf = ({ variables, moreVariables }: Definition): string =>
    JSON.stringify(
      first.placeholders.map(
        (each) => "name" in each && (moreVariables?.[each.name] ?? variables[each.name]),
      ),
    );
  if (valuesOf(one) !== valuesOf(other)) return false;
  if (!isSameJson(first.config, second.config) || first.envFile !== second.envFile) return false;
  return first.folder === second.folder || !(dependsOnFolder(one) || dependsOnFolder(other));
}

// Hosts have different default folders, and that alone does not make `npx some-server` a different server.
function dependsOnFolder({ config, folder, isForProject }: Definition): boolean {
  const [command, ...args] = [config.headersHelper ?? []].flat().flatMap(splitWords);
  return (
    isForProject || config.cwd !== undefined || pointsInto(folder, config.url ? { command, args } : config)
  );
}
