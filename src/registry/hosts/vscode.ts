import { delimiter, join } from "node:path";
import { asArray, asObject, isObject, mapValues, toText, valueAtKeys } from "../../base/json.ts";
import { expandTilde } from "../../base/user-path.ts";
import { namesIn } from "../../platform/files.ts";
import type { ServerConfig } from "../config-schema.ts";
import type { Entry } from "../entry.ts";
import { appFolder, pathVariable, userLocation } from "../folders.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import { firstAt } from "../rules.ts";
import type { FileLocation, SourceFile } from "../source-file.ts";
import { PATH_FIELDS } from "../variables.ts";
import { commonConfig, readOAuth } from "./common.ts";
import { type DeclaredInputs, editorSyntax } from "./syntaxes.ts";

const inputsByFile = new WeakMap<SourceFile, DeclaredInputs>();

export const vscode: HostAdapter = {
  provider: "vscode",
  projectFiles: [".vscode/mcp.json"],
  otherFiles: userLocations,
  mayLimitTools: () => false,
  // Older versions kept servers in settings.json, under "mcp".
  serverMaps: ({ content, path }) => [
    isObject(content.mcp) || path.endsWith("settings.json") ? ["mcp", "servers"] : ["servers"],
  ],
  interpret(entry, context) {
    const { home } = context;
    const workspace = entry.file.project ?? context.workspace;
    const syntax = editorSyntax(workspace, home, { whenUnset: "", inputs: readInputs(entry) });
    const auth = readOAuth(entry, { clientId: "oauth.clientId" }, "http://127.0.0.1:33418/");
    const config = commonConfig(entry, { auth });
    if (entry.raw("sandboxEnabled") === true) entry.ignore(["sandboxEnabled"], "mcpcmd has no sandbox");
    return {
      config: withPathAppended(config, context),
      syntax: (text, read, field) =>
        syntax(PATH_FIELDS.includes(field) ? expandTilde(text, home) : text, read, field),
      folder: workspace,
      inherit: (variables) => ({ ...variables, ...mapValues(asObject(entry.raw("env")), () => undefined) }),
      envFile: entry.text("envFile"),
      silenceMs: Number.POSITIVE_INFINITY,
    };
  },
  async readRules(open, context) {
    const editions = new Map<string, boolean>();
    for (const file of await open(
      userLocations(context).filter(({ path }) => path.endsWith("settings.json")),
    )) {
      const isOff =
        firstAt([file], "chat.mcp.access") === "none" || firstAt([file], "chat.mcp.enabled") === false;
      editions.set(file.provider, isOff);
    }
    return { isOff: ({ entry }) => editions.get(entry.file.provider) === true };
  },
};

function userLocations(context: ScanContext): FileLocation[] {
  const apps = pathVariable("VSCODE_APPDATA", context) ?? appFolder(context);
  const portable = pathVariable("VSCODE_PORTABLE", context);
  const stable = portable ? join(portable, "user-data") : join(apps, "Code");
  return [
    ...editionLocations("vscode", join(stable, "User")),
    ...editionLocations("vscode-insiders", join(apps, "Code - Insiders", "User")),
  ];
}

function editionLocations(provider: string, folder: string): FileLocation[] {
  const files = ["mcp.json", "settings.json"].map((name) => userLocation(provider, folder, name));
  for (const id of namesIn(join(folder, "profiles")))
    files.push({ provider, scope: `profile-${id}`, path: join(folder, "profiles", id, "mcp.json") });
  return files;
}

function readInputs({ file, layers }: Entry): DeclaredInputs {
  return inputsByFile.getOrInsertComputed(file, () => {
    const declared = asArray(valueAtKeys(file.content, [...layers[0].at.slice(0, -2), "inputs"]));
    return new Map(
      declared.map(asObject).map(({ id, default: fallback, description, password }) => [
        toText(id),
        {
          fallback: fallback === undefined ? undefined : toText(fallback),
          description: typeof description === "string" ? description : undefined,
          isVisible: password !== true,
        },
      ]),
    );
  });
}

/** VS Code adds an entry's `PATH` to the inherited one, instead of replacing it. */
function withPathAppended(config: ServerConfig, { platform }: ScanContext): ServerConfig {
  const isPath = (name: string): boolean => (platform === "win32" ? name.toUpperCase() : name) === "PATH";
  const env =
    config.env &&
    mapValues(config.env, (value, name) => (isPath(name) ? `\${env:PATH}${delimiter}${value}` : value));
  return { ...config, env };
}
