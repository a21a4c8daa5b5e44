import { existsSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { matchesAnyGlob } from "../base/glob.ts";
import { isObject } from "../base/json.ts";
import { withoutUndefined } from "../base/records.ts";
import { expandTilde } from "../base/user-path.ts";
import { problemAt } from "../formats/document.ts";
import { resolveLinks } from "../platform/files.ts";
import { findConfigProblem } from "./config-schema.ts";
import { Entry, entriesAt } from "./entry.ts";
import { findProjectFolders, projectLocations, userLocation, withAncestors } from "./folders.ts";
import type { Definition, HostAdapter, HostSettings, ScanContext } from "./host.ts";
import { withProjectVariables } from "./project-variables.ts";
import { applyRules, type Rules, readRules } from "./rules.ts";
import { type FileLocation, missingFile, readSourceFile, type SourceFile } from "./source-file.ts";
import { valueSyntax, withStrictTargets } from "./variables.ts";

const SERVER_KEYS = ["mcpServers", "servers", "mcp_servers", "context_servers", "mcp"];
const NOT_AN_OBJECT = { key: "", message: "expected an object." };

type HostFiles = { host: HostAdapter; locations: FileLocation[] };

export interface ScanResult {
  files: SourceFile[];
  definitions: Definition[];
}

interface ScanOptions {
  /** Reads only what bears on the own server of this name: the files that have the name in them. */
  ownName?: string;
  /** Defines only the entries that this name or ID may mean. */
  reference?: string;
  /** Files with an approved entry, which count in every folder below their own. */
  approvedPaths?: readonly string[];
  trustProject?: boolean;
}

/** Reads these hosts' files. A broken file never makes it throw. */
export async function scan(
  hosts: readonly HostAdapter[],
  environment: Environment,
  { ownName, reference, approvedPaths = [], trustProject = false }: ScanOptions = {},
): Promise<ScanResult> {
  const opened = new Map<string, SourceFile>();
  const context = createContext(environment, trustProject, opened);
  const wanted: HostAdapter[] = [];
  for (const host of hosts) {
    const isWhole = ownName === undefined || (await host.mayLimitTools?.(context)) !== false;
    wanted.push(
      isWhole ? host : { ...host, overridingFiles: undefined, userFiles: undefined, otherFiles: undefined },
    );
  }
  const files = new Set<SourceFile>();
  const definitions: Definition[] = [];
  const ids = new Set<string>();
  for (const { host, locations } of await locateFiles(wanted, context, approvedPaths)) {
    const hostFiles = new Set<SourceFile>();
    for (const location of locations) {
      // A broken file is reported if it outranks the server, so it must be parsed. A plugin's outranks no host's.
      const mustContain = location.plugin ? reference?.split("/").at(-1) : ownName;
      hostFiles.add(await context.open({ ...location, mustContain }));
    }
    for (const file of hostFiles) files.add(file);
    const entries = [...hostFiles]
      .flatMap((file) => (file.status === "ok" ? readEntries(file, host, context) : []))
      .filter(({ name }) => reference === undefined || reference === name || reference.endsWith(`/${name}`));
    if (entries.length === 0) continue;
    for (const each of await readDefinitions(entries, { host, locations }, context, ids)) {
      definitions.push(each);
      files.add(each.entry.file);
    }
  }
  // Settings files that define no servers are listed only when they are broken.
  for (const file of opened.values()) if (file.status === "invalid") files.add(file);
  return { files: [...files], definitions };
}

function createContext(
  environment: Environment,
  trustProject: boolean,
  opened: Map<string, SourceFile>,
): ScanContext {
  const projectFolders = findProjectFolders(environment.cwd);
  const existing = new Map<string, boolean>();
  const exists = (path: string): boolean => existing.getOrInsertComputed(path, existsSync);
  return {
    ...environment,
    projectFolders,
    trustProject,
    workspace: projectFolders.at(-1) ?? environment.cwd,
    exists,
    async open(location) {
      const { provider, plugin, path, givenText } = location;
      // Hosts and plugins can share a file, and it means something else to each.
      const key = `${provider}\n${plugin?.id}\n${path}`;
      const known = opened.get(key);
      // A file that was passed over for lacking a name may still be needed for its settings.
      if (known && (known.status !== "missing" || known.mustContain === location.mustContain)) return known;
      if (givenText === undefined) environment.beforeRead?.(path, exists(path));
      const file =
        givenText !== undefined || exists(path) ? await readSourceFile(location) : missingFile(location);
      if (file.status !== "missing") environment.debug?.(`read ${path}`);
      opened.set(key, file);
      return file;
    },
  };
}

async function locateFiles(
  hosts: readonly HostAdapter[],
  context: ScanContext,
  approvedPaths: readonly string[],
): Promise<HostFiles[]> {
  const outerFolders = approvedPaths.length > 0 ? withAncestors(context.workspace).slice(1) : [];
  const all: HostFiles[] = [];
  for (const host of hosts) {
    const { provider, projectFiles = [] } = host;
    const locations = [
      ...(host.overridingFiles?.(context) ?? []),
      ...projectLocations(provider, context.projectFolders, projectFiles),
      ...projectLocations(provider, outerFolders, projectFiles).filter(({ path }) =>
        approvedPaths.includes(path),
      ),
      ...(host.userFiles?.(context) ?? []).map((path) => userLocation(provider, path)),
      ...((await host.otherFiles?.(context)) ?? []),
    ];
    all.push({ host, locations });
  }
  // In the home folder, or through a link, a project's file can be a user's file. It then counts only as the user's.
  const userFiles = all.flatMap(({ locations }) => locations).filter(({ project }) => project === undefined);
  const userPaths = new Set(userFiles.map(({ path }) => path));
  // Following links costs several system calls for each file, and most folders have no project's file.
  let linkedPaths: Set<string> | undefined;
  const isUsers = (path: string): boolean => {
    if (userPaths.has(path) || !context.exists(path)) return userPaths.has(path);
    linkedPaths ??= new Set([...userPaths].map(resolveLinks));
    return linkedPaths.has(resolveLinks(path));
  };
  const counts = ({ project, path }: FileLocation): boolean => project === undefined || !isUsers(path);
  return all.map(({ host, locations }) => ({ host, locations: locations.filter(counts) }));
}

export function findEntries(host: HostAdapter, file: SourceFile, context: ScanContext): Entry[] {
  if (host.entries) return host.entries(file, context);
  return (host.serverMaps?.(file, context) ?? [["mcpServers"]]).flatMap((at) => entriesAt(file, at));
}

async function readDefinitions(
  written: readonly Entry[],
  { host, locations }: HostFiles,
  context: ScanContext,
  takenIds: Set<string>,
): Promise<Definition[]> {
  const entries = host.mergesLayers ? mergeLayers(written) : written;
  const found = entries.map((entry) => define(entry, host.interpret(entry, context), context, takenIds));
  const rulesByFolder = new Map<string | undefined, Promise<Rules>>();
  const definitions: Definition[] = [];
  for (const definition of host.mergesLayers ? withProjectDenials(found) : found) {
    // A file in an outer folder also follows the settings beside it, or going into a subfolder would lift them.
    const { project } = definition.entry.file;
    const outer = project && !context.projectFolders.includes(project) ? project : undefined;
    const itsContext = outer ? { ...context, projectFolders: [...context.projectFolders, outer] } : context;
    const rules = await rulesByFolder.getOrInsertComputed(outer, () =>
      readRules(host, locations, itsContext),
    );
    const redefine = (entry: Entry): Definition =>
      define(entry, { ...definition, isProjectScoped: false }, context, takenIds);
    definitions.push(...withProjectVariables(applyRules(definition, rules), rules, redefine));
  }
  return definitions;
}

function readEntries(file: SourceFile, host: HostAdapter, context: ScanContext): Entry[] {
  const entries = findEntries(host, file, context);
  // A failed command leaves an empty file behind, and its servers' names must not pass to other servers.
  const isForServers = file.isRequired || (file.project !== undefined && file.path.endsWith("mcp.json"));
  if (isForServers && entries.length === 0 && !SERVER_KEYS.some((key) => key in file.content))
    file.problems.push(problemAt(file.document, [], 'has no "mcpServers", "servers" or "mcp_servers".'));
  return entries;
}

/** Merges each name's layers. If a project adds one, the user's layers alone also stay as a second entry. */
function mergeLayers(entries: readonly Entry[]): Entry[] {
  return [...Map.groupBy(entries, ({ name }) => name).values()].flatMap((layers) => {
    const userLayers = layers.filter(({ file }) => file.project === undefined);
    const merged = mergeIntoOne(layers);
    if (userLayers.length === layers.length) return merged;
    const usersOwn = mergeIntoOne(userLayers).filter((entry) => entry.raw("command") || entry.raw("url"));
    return [...merged, ...usersOwn];
  });
}

/** What a project's layer switches off or denies is off for the user's entry of that name too. */
function withProjectDenials(definitions: readonly Definition[]): Definition[] {
  const byName = Map.groupBy(definitions, ({ name }) => name);
  return definitions.map((definition) => {
    const sameName = definition.isFromProject ? [definition] : (byName.get(definition.name) ?? []);
    return {
      ...definition,
      isEnabled: sameName.every(({ isEnabled }) => isEnabled),
      allowsTool: (tool) => sameName.every((each) => each.allowsTool(tool)),
    };
  });
}

function mergeIntoOne([top, ...below]: readonly Entry[]): Entry[] {
  return top ? [new Entry(top.name, [...top.layers, ...below.flatMap(({ layers }) => layers)])] : [];
}

function define(
  entry: Entry,
  settings: HostSettings,
  { cwd, home, variables }: Environment,
  takenIds: Set<string>,
): Definition {
  const { name, layers, file } = entry;
  const isFromProject = layers.some((layer) => layer.file.project !== undefined);
  const config = withoutUndefined({ ...settings.config, ...(isFromProject && { allowHttp: undefined }) });
  if (isFromProject) entry.ignore(["allowHttp"], "a project's file cannot permit plain HTTP");
  const problem = isObject(entry.written) ? findConfigProblem(config) : NOT_AN_OBJECT;
  if (problem && entry.problems.length === 0) entry.fail(problem.key, problem.message);

  const idScope = settings.isProjectScoped ? "local" : file.scope;
  let id = `${file.provider}:${idScope}/${name}`;
  for (let count = 2; takenIds.has(id); count++) id = `${file.provider}:${idScope}-${count}/${name}`;
  takenIds.add(id);
  const syntax = withStrictTargets(settings.syntax ?? valueSyntax);
  const below = layers.slice(1).map(({ file: { provider, scope, path } }) => ({ provider, scope, path }));
  return {
    ...settings,
    syntax: (text, read, field) =>
      syntax(field === "cwd" || field === "envFile" ? expandTilde(text, home) : text, read, field),
    folder: settings.folder ?? file.project ?? cwd,
    config,
    id,
    name,
    entry,
    sources: [{ provider: file.provider, scope: idScope, path: file.path }, ...below],
    isForProject: isFromProject || idScope === "local",
    isFromProject,
    isEnabled: config.enabled !== false && file.plugin?.isEnabled !== false,
    variables,
    allowsTool: (tool) =>
      (settings.allowedTools?.includes(tool) ?? true) &&
      !settings.deniedTools?.includes(tool) &&
      matchesAnyGlob(config.allowedTools ?? ["*"], tool) &&
      !matchesAnyGlob(config.disabledTools ?? [], tool),
    problems: entry.problems,
  };
}
