import { join } from "node:path";
import * as v from "valibot";
import { readVariable } from "../../base/environment.ts";
import { tryOrUndefined } from "../../base/errors.ts";
import { asArray, asObject, isObject, toText } from "../../base/json.ts";
import { filterEntries } from "../../base/records.ts";
import { namesIn } from "../../platform/files.ts";
import { safeVariables } from "../endpoint.ts";
import { managedLocation, pathVariable, projectLocations, userLocation } from "../folders.ts";
import type { Definition, HostAdapter, HostRules, OpenSettings, ScanContext } from "../host.ts";
import { firstAt, settingAt, textsAt } from "../rules.ts";
import type { FileLocation } from "../source-file.ts";
import { commonConfig, readOAuth } from "./common.ts";
import { pluginFiles, pluginOf, pluginsOf, rootVariables } from "./plugins.ts";
import { withNames } from "./syntaxes.ts";

const PROJECT_FILE = ".codex/config.toml";
const DEFAULT_TIMEOUT_MS = 300_000;
const OAUTH_KEYS = {
  clientId: "oauth.client_id",
  clientSecret: "oauth.client_secret",
  callbackPort: "oauth.callback_port",
  scopes: "scopes",
  resource: "oauth_resource",
};

export const codex: HostAdapter = {
  provider: "codex",
  overridingFiles: (context) => [managedConfigLocation(context)],
  projectFiles: [PROJECT_FILE],
  otherFiles: ownLocations,
  serverMaps: () => [["mcp_servers"]],
  mergesLayers: true,
  readRules,
  interpret(entry, context) {
    entry.ignore(["bearer_token"], "Codex refuses it too; use bearer_token_env_var");
    // Codex leaves out a header whose variable is unset.
    const headerEnv = filterEntries(entry.textMap("env_http_headers") ?? {}, (_, name) =>
      Boolean(readVariable(name, context)),
    );
    const envVars = entry.read("env_vars", v.array(v.union([v.string(), v.object({ name: v.string() })])));
    return {
      config: commonConfig(entry, {
        envVars: envVars?.map((each) => (typeof each === "string" ? each : each.name)),
        headers: entry.textMap("http_headers"),
        headerEnv: isEmptyObject(headerEnv) ? undefined : headerEnv,
        bearerTokenEnvVar: entry.text("bearer_token_env_var"),
        headersHelper: entry.text("http_headers_helper"),
        auth: readOAuth(entry, OAUTH_KEYS, "http://127.0.0.1/callback"),
        startupTimeoutMs:
          entry.duration("startup_timeout_sec", 1000) ?? entry.duration("startup_timeout_ms", 1),
        toolTimeoutMs: entry.duration("tool_timeout_sec", 1000),
      }),
      helperShell: { cwd: context.cwd, env: safeVariables },
      allowedTools: entry.texts("enabled_tools"),
      deniedTools: entry.texts("disabled_tools"),
      silenceMs: DEFAULT_TIMEOUT_MS,
    };
  },
};

export const codexPlugins = pluginsOf(codex, {
  async otherFiles(context) {
    const cache = join(codexFolder(context), "plugins", "cache");
    const marketplaces = namesIn(cache);
    const configs = marketplaces.length > 0 ? await Promise.all(ownLocations(context).map(context.open)) : [];
    const files: FileLocation[] = [];
    for (const marketplace of marketplaces) {
      for (const name of namesIn(join(cache, marketplace))) {
        const id = `${name}@${marketplace}`;
        const root = newestVersion(join(cache, marketplace, name));
        const isEnabled = firstAt(configs, "plugins", id) !== undefined;
        files.push(...(await pluginFiles("codex", { id, root, isEnabled }, "declared", context)));
      }
    }
    return files;
  },
  interpret(entry, context) {
    const plugin = pluginOf(entry.file);
    const settings = codex.interpret(entry, context);
    const folder = settings.config.cwd === undefined ? context.cwd : plugin.root;
    return { ...settings, folder, syntax: withNames(rootVariables(plugin)) };
  },
});

function codexFolder(context: ScanContext): string {
  return pathVariable("CODEX_HOME", context) ?? join(context.home, ".codex");
}

function systemFolder({ platform, variables }: ScanContext): string {
  return platform === "win32"
    ? join(variables.ProgramData || "C:\\ProgramData", "OpenAI", "Codex")
    : "/etc/codex";
}

function managedConfigLocation(context: ScanContext): FileLocation {
  const folder = context.platform === "win32" ? codexFolder(context) : systemFolder(context);
  return managedLocation("codex", folder, "managed_config.toml");
}

function ownLocations(context: ScanContext): FileLocation[] {
  const system = { provider: "codex", scope: "system", path: join(systemFolder(context), "config.toml") };
  return [userLocation("codex", codexFolder(context), "config.toml"), system];
}

/** A version named `local` comes before any number. */
function newestVersion(folder: string): string {
  const padded = (version: string): string => version.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  const versions = namesIn(folder).sort((a, b) => (padded(a) < padded(b) ? 1 : -1));
  return join(folder, versions.includes("local") ? "local" : (versions[0] ?? ""));
}

async function readRules(open: OpenSettings, context: ScanContext): Promise<HostRules> {
  const configs = await open([
    managedConfigLocation(context),
    ...projectLocations("codex", context.projectFolders, [PROJECT_FILE]),
    ...ownLocations(context),
  ]);
  const requirements = await open([managedLocation("codex", systemFolder(context), "requirements.toml")]);
  // A plugin's server has its settings, and its requirement, under the plugin's name.
  const keysOf = ({ name, entry: { file } }: Definition): string[] =>
    (file.plugin ? ["plugins", file.plugin.id] : []).concat("mcp_servers", name);
  const isFalseAnywhere = (...at: string[]): boolean =>
    [...configs, ...requirements].some((file) => settingAt(file, at, v.boolean()) === false);
  const isPluginOff = (server: Definition, id: string): boolean =>
    isEmptyObject(firstAt(requirements, "mcp_servers")) ||
    isFalseAnywhere("features", "plugins") ||
    isFalseAnywhere("plugins", id, "enabled") ||
    isFalseAnywhere(...keysOf(server), "enabled");
  return {
    isOff(server) {
      const keys = keysOf(server);
      const { plugin } = server.entry.file;
      const lists = plugin
        ? Object.values(asObject(firstAt(requirements, "plugins")))
        : requirements.map(({ content }) => content);
      const hasAllowList = lists.some((each) => asObject(each).mcp_servers !== undefined);
      if (hasAllowList && !hasIdentity(server, firstAt(requirements, ...keys, "identity"))) return true;
      return plugin !== undefined && isPluginOff(server, plugin.id);
    },
    deniesTool(server, tool) {
      if (!server.entry.file.plugin) return false;
      const allowed = firstAt(configs, ...keysOf(server), "enabled_tools");
      const isAllowed = allowed === undefined || asArray(allowed).includes(tool);
      return !isAllowed || textsAt(configs, ...keysOf(server), "disabled_tools").includes(tool);
    },
  };
}

function isEmptyObject(value: unknown): boolean {
  return isObject(value) && Object.keys(value).length === 0;
}

/** Whether a server has the command or the URL that `requirements.toml` demands of its name. */
function hasIdentity({ config: { command, args = [], url } }: Definition, identity: unknown): boolean {
  const wanted = asObject(identity);
  if (url !== undefined) return matchesValue(wanted.url, url);
  if (!isObject(wanted.command)) return wanted.command === command;
  const wantedArgs = asArray(wanted.command.args);
  const hasArgs = args.every((arg, index) => matchesValue(wantedArgs[index], arg));
  return wanted.command.executable === command && wantedArgs.length === args.length && hasArgs;
}

function matchesValue(matcher: unknown, text: string): boolean {
  if (!isObject(matcher)) return matcher === text;
  const { match, value, expression } = matcher;
  if (match === "regex") return tryOrUndefined(() => new RegExp(`^(?:${expression})$`).test(text)) === true;
  return match === "prefix" ? text.startsWith(toText(value)) : value === text;
}
