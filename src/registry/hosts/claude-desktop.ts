import { join, sep } from "node:path";
import { asArray, asObject, mapValues, toText, valueAtKeys } from "../../base/json.ts";
import { namesIn } from "../../platform/files.ts";
import { Entry } from "../entry.ts";
import { appFolder, userLocation } from "../folders.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import type { FileLocation } from "../source-file.ts";
import { commonConfig } from "./common.ts";
import { pluginLocation, pluginOf, pluginsOf, userConfigValues } from "./plugins.ts";
import { withNames } from "./syntaxes.ts";

const provider = "claude-desktop";

export const claudeDesktop: HostAdapter = {
  provider,
  userFiles: (context) => appFolders(context).map((folder) => join(folder, "claude_desktop_config.json")),
  pathPattern: /[\\/]claude_desktop_config\.json$/,
  // A `${VAR}` in an argument is meant for the program itself, such as mcp-remote.
  interpret: (entry, { home }) => ({ config: commonConfig(entry), folder: home }),
  async readRules(open, context) {
    const toggles = await open(
      appFolders(context).map((folder) => userLocation(provider, folder, "mcp-user-tool-toggles.json")),
    );
    const off = toggles.flatMap(({ content }) => Object.values(asObject(content.owners)).flatMap(asArray));
    return {
      deniesTool: ({ name, entry }, tool) =>
        [name, entry.file.content.display_name].some((each) => off.includes(`local:${each}:${tool}`)),
    };
  },
};

export const claudeDesktopExtensions = pluginsOf(claudeDesktop, {
  async otherFiles(context) {
    const files: FileLocation[] = [];
    for (const folder of appFolders(context)) {
      for (const id of namesIn(join(folder, "Claude Extensions"))) {
        const settings = await context.open(
          userLocation(provider, folder, "Claude Extensions Settings", `${id}.json`),
        );
        const isEnabled = settings.status !== "invalid" && settings.content.isEnabled !== false;
        const root = join(folder, "Claude Extensions", id);
        const options = asObject(settings.content.userConfig);
        files.push(pluginLocation(provider, { id, root, isEnabled, options }, "manifest.json"));
      }
    }
    return files;
  },
  entries(file, { platform }) {
    const base = { file, at: ["server", "mcp_config"] };
    const override = { file, at: [...base.at, "platform_overrides", platform] };
    const hasOverride = valueAtKeys(file.content, override.at) !== undefined;
    return [
      new Entry(toText(file.content.name ?? pluginOf(file).id), hasOverride ? [override, base] : [base]),
    ];
  },
  interpret(entry, { home }) {
    const { root, options = {} } = pluginOf(entry.file);
    const declared = asObject(entry.file.content.user_config);
    const inHome = mapValues(
      { HOME: "", DESKTOP: "Desktop", DOCUMENTS: "Documents", DOWNLOADS: "Downloads" },
      (name) => join(home, name),
    );
    const folders = { ...inHome, __dirname: root, pathSeparator: sep, "/": sep };
    // A setting's default may name one of the folders.
    const fillFolders = (value: unknown): string => withNames(folders)(toText(value), () => "", "args");
    const values = mapValues(declared, (each, key) => options[key] ?? asObject(each).default);
    const stored = mapValues(values, (value) => (typeof value === "string" ? fillFolders(value) : value));
    const config = commonConfig(entry);
    // A list becomes one argument for each of its items.
    const args = config.args?.flatMap((arg) => {
      const value = values[/^\$\{user_config\.(.+)\}$/.exec(arg)?.[1] ?? ""];
      return Array.isArray(value) ? value.map(toText) : arg;
    });
    const syntax = withNames({ ...folders, ...userConfigValues(declared, stored) });
    return { config: { ...config, args }, syntax, folder: root };
  },
});

/** Installed as a Windows package, Claude Desktop has a private copy of the roaming folder. */
function appFolders(context: ScanContext): string[] {
  const { platform, variables, home } = context;
  const usual = join(appFolder(context), "Claude");
  if (platform !== "win32") return [usual];
  const packages = join(variables.LOCALAPPDATA || join(home, "AppData", "Local"), "Packages");
  const names = namesIn(packages).filter((name) => name.startsWith("Claude_"));
  return [...names.map((name) => join(packages, name, "LocalCache", "Roaming", "Claude")), usual];
}
