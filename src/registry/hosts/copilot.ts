import { join, resolve } from "node:path";
import { asArray, asObject, toText } from "../../base/json.ts";
import { safeVariables } from "../endpoint.ts";
import { managedLocation, pathVariable, projectLocations, systemFolder, userLocation } from "../folders.ts";
import type { HostAdapter, HostRules, OpenSettings, ScanContext } from "../host.ts";
import { firstAt, textsAt } from "../rules.ts";
import type { FileLocation, Plugin, SourceFile } from "../source-file.ts";
import { commonConfig, findServerMap, readOAuth, readToolList } from "./common.ts";
import { pluginFiles, pluginOf, pluginsOf, rootVariables } from "./plugins.ts";
import { readServerLists } from "./policies.ts";
import { shellSyntax, withNames } from "./syntaxes.ts";

const provider = "copilot";
const PROJECT_SETTINGS = [".github/copilot/settings.local.json", ".github/copilot/settings.json"];
const CATALOGS = ["marketplace.json", ".github/plugin/marketplace.json", ".claude-plugin/marketplace.json"];

export const copilot: HostAdapter = {
  provider,
  projectFiles: [".github/mcp.json"],
  userFiles: (context) => [join(copilotFolder(context), "mcp-config.json")],
  pathPattern: /[\\/](?:\.copilot[\\/]mcp-config|\.github[\\/]mcp)\.json$/,
  serverMaps: findServerMap,
  interpret(entry) {
    const auth = readOAuth(entry, { clientId: "oauthClientId" });
    const config = commonConfig(entry, { auth, toolTimeoutMs: entry.duration("timeout", 1) });
    return { config, syntax: shellSyntax([]), allowedTools: readToolList(entry) };
  },
  readRules: readCopilotRules,
};

export async function readCopilotRules(open: OpenSettings, context: ScanContext): Promise<HostRules> {
  const managed = systemFolder(
    context,
    "github-copilot",
    "GitHubCopilot",
    "C:\\Program Files\\GitHubCopilot",
  );
  const settings = await open([
    managedLocation(provider, managed, "managed-settings.json"),
    ...projectLocations(provider, context.projectFolders, PROJECT_SETTINGS),
    ...userSettings(context),
  ]);
  const disabled = textsAt(settings, "disabledMcpServers");
  const isBlocked = readServerLists(settings);
  const isPluginOff = ({ id }: Plugin): boolean =>
    settings.some((file) => firstAt([file], "enabledPlugins", id) === false);
  return {
    isOff(server) {
      const { plugin } = server.entry.file;
      return (
        disabled.includes(server.name) ||
        isBlocked(server, server.name) ||
        (plugin !== undefined && isPluginOff(plugin))
      );
    },
  };
}

export const copilotPlugins = pluginsOf(copilot, {
  async otherFiles(context) {
    const settings = await Promise.all(userSettings(context).map(context.open));
    const plugins = asArray(firstAt(settings, "installedPlugins")).map((each): Plugin => {
      const { name, marketplace, cache_path: path, enabled } = asObject(each);
      const id = [name, marketplace].filter(Boolean).join("@");
      const usual = join(copilotFolder(context), "installed-plugins", toText(marketplace), toText(name));
      return { id, root: typeof path === "string" ? path : usual, isEnabled: enabled !== false };
    });
    const files = plugins.map((plugin) => pluginFiles(provider, plugin, "usual", context));
    for (const id of Object.keys(asObject(firstAt(settings, "enabledPlugins")))) {
      if (!plugins.some((each) => each.id === id)) files.push(localPluginFiles(id, settings, context));
    }
    return (await Promise.all(files)).flat();
  },
  interpret(entry, context) {
    const plugin = pluginOf(entry.file);
    const roots = rootVariables(plugin);
    const settings = copilot.interpret(entry, context);
    const syntax = withNames(roots, settings.syntax);
    return {
      ...settings,
      syntax,
      folder: plugin.root,
      inherit: (all) => ({ ...safeVariables(all), ...roots }),
    };
  },
});

function copilotFolder(context: ScanContext): string {
  return pathVariable("COPILOT_HOME", context) ?? join(context.home, ".copilot");
}

function userSettings(context: ScanContext): FileLocation[] {
  return ["settings.json", "config.json"].map((name) => userLocation(provider, copilotFolder(context), name));
}

/** A plugin from a marketplace in a local folder is not copied, so only the marketplace says where it is. */
async function localPluginFiles(
  id: string,
  settings: SourceFile[],
  context: ScanContext,
): Promise<FileLocation[]> {
  const [name, marketplace = ""] = id.split("@");
  const folder = firstAt(settings, "extraKnownMarketplaces", marketplace, "source", "path");
  if (typeof folder !== "string") return [];
  const catalogs = await Promise.all(
    CATALOGS.map((path) => context.open(userLocation(provider, folder, path))),
  );
  const file = catalogs.find(({ content }) => content.plugins);
  const listed = asArray(file?.content.plugins).map(asObject);
  const index = listed.findIndex((each) => each.name === name);
  const source = listed[index]?.source;
  if (!file || typeof source !== "string") return [];
  const plugin = { id, root: resolve(folder, source), isEnabled: true };
  return pluginFiles(provider, plugin, "usual", context, { file, at: ["plugins", index] });
}
