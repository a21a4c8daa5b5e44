import { join, resolve } from "node:path";
import { isSwitchedOn } from "../../base/environment.ts";
import { asObject, toText, valueAtKeys } from "../../base/json.ts";
import { filterEntries } from "../../base/records.ts";
import { serverConfigSchema } from "../config-schema.ts";
import { type HelperShell, safeVariables } from "../endpoint.ts";
import type { Entry } from "../entry.ts";
import { pathVariable, projectLocations, startFolderOf, userLocation, withAncestors } from "../folders.ts";
import type { HostAdapter, HostSettings, ScanContext } from "../host.ts";
import { firstAt } from "../rules.ts";
import type { FileLocation, SourceFile } from "../source-file.ts";
import type { PlaceholderSyntax } from "../variables.ts";
import {
  claudeFolder,
  managedServersLocation,
  matchProjectFolder,
  projectKeys,
  readClaudeRules,
  settingsLocations,
  stateFileLocation,
} from "./claude-settings.ts";
import { commonConfig, findServerMap, ownFields, readOAuth, readToolList } from "./common.ts";
import { readCopilotRules } from "./copilot.ts";
import { pluginFiles, pluginOf, pluginsOf, userConfigValues } from "./plugins.ts";
import { editorSyntax, withNames } from "./syntaxes.ts";

const IDLE_MS = 30 * 60_000;
const SHORTEST_TIMEOUT_MS = 1000;
const OAUTH_KEYS = {
  clientId: "oauth.clientId",
  callbackPort: "oauth.callbackPort",
  scopes: "oauth.scopes",
  metadataUrl: "oauth.authServerMetadataUrl",
};
const CREDENTIAL_VARIABLE =
  /^(?!GIT_CONFIG_KEY_\d).*(?:TOKEN|SECRET|PASSWORD|KEY|AUTH|ANTHROPIC_CUSTOM_HEADERS)/i;

export const claudeCode: HostAdapter = {
  provider: "claude-code",
  otherFiles: (context) => [managedServersLocation(context), stateFileLocation(context)],
  pathPattern: /[\\/]\.claude\.json$/,
  serverMaps: (file, context) => [
    ...projectKeys(file, context).map((key) => ["projects", key, "mcpServers"]),
    ["mcpServers"],
  ],
  interpret(entry, context) {
    const [top, key] = entry.layers[0].at;
    const project = top === "projects" ? matchProjectFolder(String(key), context) : undefined;
    const folder = project && context.projectFolders.includes(project) ? project : context.cwd;
    const settings = withoutCwd(claudeSettings(entry, folder, context), entry);
    const userFolder = context.exists(claudeFolder(context)) ? claudeFolder(context) : context.home;
    const helperShell = claudeHelperShell(entry, project ? folder : userFolder);
    return { ...settings, helperShell, isProjectScoped: project !== undefined };
  },
  readRules: readClaudeRules,
  // This saves reading `.claude.json`, which can be huge.
  async mayLimitTools(context) {
    const settings = await Promise.all(settingsLocations(context).map(context.open));
    return settings.some(({ content }) =>
      /"(?:mcp|\*)/.test(toText(valueAtKeys(content, ["permissions", "deny"]))),
    );
  },
};

/** A project's `.mcp.json`. Several hosts read it, but the format is Claude Code's. */
export const mcpJson: HostAdapter = {
  provider: "mcp-json",
  otherFiles: ({ cwd }) => projectLocations("mcp-json", withAncestors(cwd), [".mcp.json"]),
  pathPattern: /[\\/]\.mcp\.json$/,
  serverMaps: findServerMap,
  interpret(entry, context) {
    const settings = claudeSettings(entry, entry.file.project ?? context.cwd, context);
    const config = { ...settings.config, ...ownFields(entry) };
    return { ...settings, config, allowedTools: readToolList(entry) };
  },
  async readRules(open, context) {
    const claude = await readClaudeRules(open, context);
    const copilot = await readCopilotRules(open, context);
    return { ...claude, isOff: (server) => [claude, copilot].some((rules) => rules.isOff?.(server)) };
  },
};

export const claudePlugins = pluginsOf(claudeCode, {
  otherFiles: findPluginFiles,
  interpret(entry, context) {
    const { id, root, manifest, options, project = context.cwd } = pluginOf(entry.file);
    const data = join(pluginFolder(context), "data", id.replace(/[^\w-]/g, "-"));
    const folders = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data };
    const { syntax, inherit, ...settings } = withoutCwd(claudeSettings(entry, project, context), entry);
    return {
      ...settings,
      syntax: withNames({ ...folders, ...userConfigValues(manifest?.userConfig, options) }, syntax),
      inherit: (all) => ({ ...inherit?.(all), ...folders }),
      moreVariables: folders,
      helperShell: claudeHelperShell(entry, root, folders),
    };
  },
});

function pluginFolder(context: ScanContext): string {
  return pathVariable("CLAUDE_CODE_PLUGIN_CACHE_DIR", context) ?? join(claudeFolder(context), "plugins");
}

async function findPluginFiles(context: ScanContext): Promise<FileLocation[]> {
  const openIndex = (name: string): Promise<SourceFile> =>
    context.open(userLocation("claude-code", pluginFolder(context), name));
  const index = await openIndex("installed_plugins.json");
  const installed = Object.entries(asObject(index.content.plugins));
  if (installed.length === 0) return [];
  const marketplaces = await openIndex("known_marketplaces.json");
  const settings = await Promise.all(settingsLocations(context).map(context.open));
  const usersSettings = settings.filter(({ project }) => project === undefined);

  const files: FileLocation[] = [];
  for (const [id, installs] of installed) {
    const all = [installs].flat().map(asObject);
    const forProject = all.find(
      ({ projectPath }) => projectPath && matchProjectFolder(toText(projectPath), context),
    );
    const install = forProject ?? all.find(({ projectPath }) => !projectPath);
    if (typeof install?.installPath !== "string") continue;
    // A plugin from a marketplace in a local folder runs from there, and not from its copy.
    const source = asObject(valueAtKeys(marketplaces.content, [id.split("@").at(-1) ?? "", "source"]));
    const inSource = valueAtKeys(install, ["entryDeclarations", "relativeSource"]);
    const isLocal = source.source === "directory" && typeof inSource === "string";
    const root = isLocal ? resolve(toText(source.path), inSource) : install.installPath;
    // A project can switch any plugin off, but switch on only one that was installed for it.
    const deciding = forProject ? [settings] : [settings, usersSettings];
    const plugin = {
      id,
      root,
      project: forProject && withAncestors(root).find((folder) => folder === forProject.projectPath),
      isEnabled: deciding.every((each) => firstAt(each, "enabledPlugins", id)),
      options: asObject(firstAt(usersSettings, "pluginConfigs", id, "options")),
    };
    const listing = { file: index, at: ["plugins", id, all.indexOf(install), "entryDeclarations"] };
    files.push(...(await pluginFiles("claude-code", plugin, "both", context, listing)));
  }
  return files;
}

function withoutCwd(settings: HostSettings, entry: Entry): HostSettings {
  entry.ignore(["cwd"], "Claude Code ignores it too");
  return { ...settings, config: { ...settings.config, cwd: undefined } };
}

function claudeSettings(entry: Entry, folder: string, context: ScanContext): HostSettings {
  const { home, variables } = context;
  const timeoutMs = entry.duration("timeout", 1) ?? 0;
  const config = commonConfig(entry, {
    auth: readOAuth(entry, OAUTH_KEYS, "http://localhost/callback"),
    headersHelper: entry.read("headersHelper", serverConfigSchema.entries.headersHelper),
    startupTimeoutMs: parsePositive(variables.MCP_TIMEOUT),
    toolTimeoutMs: timeoutMs >= SHORTEST_TIMEOUT_MS ? timeoutMs : parsePositive(variables.MCP_TOOL_TIMEOUT),
  });
  const startFolder = startFolderOf(config, folder, context);
  return {
    config,
    syntax: claudeSyntax(folder, home),
    folder,
    startFolder,
    helperShell: claudeHelperShell(entry, folder),
    inherit: (all) => ({
      ...(isSwitchedOn(all.CLAUDE_CODE_MCP_ALLOWLIST_ENV) ? safeVariables(all) : all),
      CLAUDE_PROJECT_DIR: startFolder,
    }),
    // To Claude Code, zero means no limit.
    silenceMs: Number(variables.CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT || IDLE_MS) || Number.POSITIVE_INFINITY,
  };
}

/** Claude Code hides the user's credentials from a helper that a project or a plugin brings. */
function claudeHelperShell({ name, file }: Entry, cwd: string, pluginFolders = {}): HelperShell {
  const isUsersOwn = file.project === undefined && !file.plugin;
  const isShown = (variable: string): boolean => isUsersOwn || !CREDENTIAL_VARIABLE.test(variable);
  return {
    cwd,
    env: (variables, url) => ({
      ...filterEntries(variables, isShown),
      ...pluginFolders,
      CLAUDE_CODE_MCP_SERVER_NAME: name,
      CLAUDE_CODE_MCP_SERVER_URL: url,
    }),
  };
}

function claudeSyntax(folder: string, home: string): PlaceholderSyntax {
  const syntax = editorSyntax(folder, home, { hasPlainVariables: true, whenUnset: "" });
  return (text, read, field) =>
    syntax(
      text,
      (each) => {
        if (each.kind !== "variable" || each.input) return read(each);
        return each.name === "CLAUDE_PROJECT_DIR" ? folder : read({ ...each, mayBeEmpty: true });
      },
      field,
    );
}

function parsePositive(text: string | undefined): number | undefined {
  return Number(text) > 0 ? Number(text) : undefined;
}
