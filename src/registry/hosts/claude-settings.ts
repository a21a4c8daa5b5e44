// Where Claude Code keeps its settings, and what they switch off.

import { join } from "node:path";
import * as v from "valibot";
import type { Variables } from "../../base/environment.ts";
import { asObject, mapValues, toText } from "../../base/json.ts";
import { namesIn } from "../../platform/files.ts";
import {
  findMainCheckout,
  managedLocation,
  pathVariable,
  projectLocations,
  systemFolder,
  userLocation,
  withAncestors,
} from "../folders.ts";
import type { Definition, HostRules, OpenSettings, ScanContext } from "../host.ts";
import { listAt, textsAt } from "../rules.ts";
import type { FileLocation, SourceFile } from "../source-file.ts";
import { coversTool, readDeniedPermissions, readServerLists } from "./policies.ts";

const PROVIDER = "claude-code";
const PROJECT_SETTINGS = [".claude/settings.local.json", ".claude/settings.json"];
const foldersByScan = new WeakMap<ScanContext, string[]>();

export function claudeFolder(context: ScanContext): string {
  return pathVariable("CLAUDE_CONFIG_DIR", context) ?? join(context.home, ".claude");
}

function managedFolder(context: ScanContext): string {
  const usual = systemFolder(context, "claude-code", "ClaudeCode", "C:\\Program Files\\ClaudeCode");
  return pathVariable("CLAUDE_CODE_MANAGED_SETTINGS_PATH", context) ?? usual;
}

/** While this file exists, its servers are the only ones. */
export function managedServersLocation(context: ScanContext): FileLocation {
  return managedLocation(PROVIDER, managedFolder(context), "managed-mcp.json");
}

/** The strongest comes first. */
export function settingsLocations(context: ScanContext): FileLocation[] {
  const managed = managedFolder(context);
  const dropIns = namesIn(join(managed, "managed-settings.d")).filter((name) => /^[^.].*\.json$/.test(name));
  const user = userLocation(PROVIDER, claudeFolder(context), "settings.json");
  return [
    managedLocation(PROVIDER, claudeFolder(context), "remote-settings.json"),
    ...dropIns.toReversed().map((name) => managedLocation(PROVIDER, managed, "managed-settings.d", name)),
    managedLocation(PROVIDER, managed, "managed-settings.json"),
    ...projectLocations(PROVIDER, projectFolders(context), PROJECT_SETTINGS).filter(
      ({ path }) => path !== user.path,
    ),
    user,
  ];
}

// The file also holds histories and caches, up to hundreds of megabytes, so only its MCP keys are parsed.
export function stateFileLocation(context: ScanContext): FileLocation {
  const { home, cwd } = context;
  // The outer folders may have a `.mcp.json`, whose servers are switched off under their keys.
  const folders = [...projectFolders(context), ...withAncestors(cwd)];
  return {
    ...userLocation(PROVIDER, pathVariable("CLAUDE_CONFIG_DIR", context) ?? home, ".claude.json"),
    keyFilter([top, project, setting]) {
      if (top !== "projects") return top === "mcpServers";
      if (setting !== undefined) return /mcp/i.test(setting);
      return project === undefined || matchProjectFolder(project, context, folders) !== undefined;
    },
  };
}

/** The keys of `projects` that name one of the current project's folders, the nearest first. */
export function projectKeys({ content }: SourceFile, context: ScanContext): string[] {
  return Object.keys(asObject(content.projects))
    .filter((key) => matchProjectFolder(key, context) !== undefined)
    .sort((a, b) => b.length - a.length);
}

// On Windows, one folder can appear under several keys that differ in their slashes or case.
export function matchProjectFolder(
  key: string,
  context: ScanContext,
  folders = projectFolders(context),
): string | undefined {
  const normalize = (path: string): string =>
    context.platform === "win32" ? path.replaceAll("\\", "/").toLowerCase() : path;
  return folders.find((folder) => normalize(folder) === normalize(key));
}

/** To Claude Code, a Git worktree and its main checkout are one project. */
function projectFolders(context: ScanContext): string[] {
  return foldersByScan.getOrInsertComputed(context, () =>
    context.projectFolders.concat(findMainCheckout(context.workspace) ?? []),
  );
}

export async function readClaudeRules(open: OpenSettings, context: ScanContext): Promise<HostRules> {
  const settings = await open(settingsLocations(context));
  const [exclusive] = await open([managedServersLocation(context)]);
  const [state] = await open([stateFileLocation(context)]);
  const forThisProject = (key: string): string[] =>
    state
      ? projectKeys(state, context).flatMap((each) => listAt([state], ["projects", each, key], v.string()))
      : [];
  const disabled = forThisProject("disabledMcpServers");
  const rejected = [
    ...forThisProject("disabledMcpjsonServers"),
    ...textsAt(settings, "disabledMcpjsonServers"),
  ];
  const isBlocked = readServerLists(settings);
  const deniedTools = readDeniedPermissions(settings);

  const envOf = (files: SourceFile[]): Variables =>
    Object.assign({}, ...files.toReversed().map(({ content }) => mapValues(asObject(content.env), toText)));
  const projects = settings.filter(({ project, content }) => project !== undefined && content.env);
  const [file] = projects;
  return {
    isOff: (server) =>
      disabled.includes(fullName(server)) ||
      (server.entry.file.provider === "mcp-json" && rejected.includes(server.name)) ||
      (exclusive !== undefined && server.entry.file.path !== exclusive.path) ||
      isBlocked(server, fullName(server), server.name),
    deniesTool: (server, tool) => coversTool(deniedTools, fullName(server), tool),
    variables: { ...context.variables, ...envOf(settings.filter(({ project }) => project === undefined)) },
    project: file && {
      file,
      written: envOf(projects),
      variables: { ...context.variables, ...envOf(settings) },
    },
  };
}

/** What Claude Code calls a server in its settings. */
function fullName({ name, entry: { file } }: Definition): string {
  return file.plugin ? `plugin:${file.plugin.id.split("@", 1)[0]}:${name}` : name;
}
