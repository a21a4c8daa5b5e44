import { join, resolve } from "node:path";
import { asObject, isObject, type JsonObject, type KeyPath, toText, valueAtKeys } from "../../base/json.ts";
import type { EntryLayer } from "../entry.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import type { FileLocation, Plugin, SourceFile } from "../source-file.ts";
import { inputPlaceholder, type PlaceholderRef } from "../variables.ts";
import { findServerMap } from "./common.ts";

const MANIFEST_FOLDERS = [".", ".plugin", ".github/plugin", ".codex-plugin", ".claude-plugin"];

/** The row for a host's plugins. They follow the host's rules, but have files of their own. */
export function pluginsOf(
  { provider, readRules }: HostAdapter,
  parts: Pick<HostAdapter, "otherFiles" | "interpret" | "entries">,
): HostAdapter {
  const serverMaps = (file: SourceFile): KeyPath[] =>
    file.serversAt ? [file.serversAt] : findServerMap(file);
  return { provider, readRules, serverMaps, mayLimitTools: () => false, ...parts };
}

export function pluginLocation(provider: string, plugin: Plugin, path: string): FileLocation {
  return {
    provider,
    scope: `plugin-${plugin.id.split("@", 1)[0]}`,
    path: resolve(plugin.root, path),
    plugin,
    project: plugin.project,
  };
}

/**
 * The files with servers in a plugin of the layout that Claude Code, Codex and Copilot CLI share: those that its
 * manifest declares, and the usual file. Hosts differ in which they take if there are both. If there is neither, the
 * plugin's `listing` in its marketplace may declare them.
 */
export async function pluginFiles(
  provider: string,
  plugin: Plugin,
  ifBoth: "declared" | "usual" | "both",
  context: ScanContext,
  listing?: EntryLayer,
): Promise<FileLocation[]> {
  const locate = (path: string): FileLocation => pluginLocation(provider, plugin, path);
  const firstPresent = (paths: string[]): FileLocation[] =>
    paths
      .filter((path) => context.exists(join(plugin.root, path)))
      .slice(0, 1)
      .map(locate);
  const isClaudes = provider === "claude-code";
  const folders = isClaudes ? [".claude-plugin"] : MANIFEST_FOLDERS;
  const [location] = firstPresent(folders.map((folder) => join(folder, "plugin.json")));
  const manifest = location && (await context.open(location));
  // No host loads a plugin whose manifest is broken.
  if (manifest?.status === "invalid") return [];
  plugin.manifest = manifest?.content;
  const filesFor = (servers: unknown, inline?: FileLocation): FileLocation[] =>
    [servers].flat().flatMap((each) => {
      if (typeof each === "string") return /\.(?:mcpb|dxt)$/.test(each) ? [] : locate(each);
      return isObject(each) && inline ? inline : [];
    });
  const declared = filesFor(manifest?.content.mcpServers, location);
  const usual = firstPresent(isClaudes ? [".mcp.json"] : [".mcp.json", "mcp.json"]);
  if (ifBoth === "declared" && declared.length > 0) return declared;
  if (ifBoth === "usual" && usual.length > 0) return usual;
  const files = [...declared, ...usual];
  // Claude Code passes over the listing of a plugin that has a manifest.
  if (files.length > 0 || !listing || (isClaudes && manifest)) return files;
  const serversAt = [...listing.at, "mcpServers"];
  return filesFor(valueAtKeys(listing.file.content, serversAt), { ...locate(listing.file.path), serversAt });
}

export function pluginOf({ plugin, path }: SourceFile): Plugin {
  if (!plugin) throw new Error(`${path} is not a plugin's file.`);
  return plugin;
}

export function rootVariables({ root }: Plugin): Record<string, string> {
  return { CLAUDE_PLUGIN_ROOT: root, COPILOT_PLUGIN_ROOT: root, PLUGIN_ROOT: root };
}

/** The values of `${user_config.KEY}`. One that the host keeps secret, or lacks, becomes an input. */
export function userConfigValues(
  declared: unknown,
  stored: JsonObject = {},
): Record<string, string | PlaceholderRef> {
  const pairs = Object.entries(asObject(declared)).map(([key, declaration]) => {
    const { default: fallback, title = key, required, sensitive } = asObject(declaration);
    const value = stored[key] ?? fallback;
    const isEncrypted = typeof value === "string" && value.startsWith("__encrypted__");
    const name = `user_config.${key}`;
    if (value !== undefined && !isEncrypted) return [name, [value].flat().map(toText).join(",")];
    const input = { text: `\${${name}}`, description: toText(title), isVisible: sensitive !== true };
    const placeholder = inputPlaceholder(key, input);
    return [
      name,
      required || isEncrypted ? placeholder : { kind: "variable", name: placeholder.name, whenUnset: "" },
    ];
  });
  return Object.fromEntries(pairs);
}
