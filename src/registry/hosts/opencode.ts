import { dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { matchesGlob } from "../../base/glob.ts";
import { asObject, isObject, valueAtKeys } from "../../base/json.ts";
import { resolveUserPath } from "../../base/user-path.ts";
import { mapOf } from "../../formats/object-schemas.ts";
import {
  managedLocation,
  pathVariable,
  startFolderOf,
  systemFolder,
  userLocation,
  xdgConfigFolder,
} from "../folders.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import { settingAt } from "../rules.ts";
import type { FileLocation, SourceFile } from "../source-file.ts";
import { type PlaceholderSyntax, valueSyntax } from "../variables.ts";
import { commonConfig, inheritAll, OAUTH_KEYS, readOAuth } from "./common.ts";
import { sanitize } from "./policies.ts";

const FILES = ["opencode.jsonc", "opencode.json"];
const CALLBACK_PORT = 19_876;

export const opencode: HostAdapter = {
  provider: "opencode",
  overridingFiles(context) {
    const managed =
      pathVariable("OPENCODE_TEST_MANAGED_CONFIG_DIR", context) ?? systemFolder(context, "opencode");
    const folders = [
      pathVariable("OPENCODE_CONFIG_DIR", context) ?? [],
      join(context.home, ".opencode"),
    ].flat();
    return [
      ...FILES.map((name) => managedLocation("opencode", managed, name)),
      ...inVariable("OPENCODE_CONFIG_CONTENT", context),
      ...folders.flatMap((folder) => FILES.map((name) => userLocation("opencode", folder, name))),
    ];
  },
  projectFiles: [...FILES.map((name) => `.opencode/${name}`), ...FILES],
  userFiles(context) {
    const named = pathVariable("OPENCODE_CONFIG", context);
    const usual = [...FILES, "config.json"].map((name) => join(xdgConfigFolder(context), "opencode", name));
    return named ? [named, ...usual] : usual;
  },
  serverMaps(file) {
    const nested = valueAtKeys(file.content, ["mcp", "servers"]);
    const isNested = isObject(nested) && Object.values(nested).every(isObject);
    return [isNested ? ["mcp", "servers"] : ["mcp"]];
  },
  mergesLayers: true,
  interpret(entry, context) {
    const port = entry.number("oauth.callbackPort") ?? CALLBACK_PORT;
    const redirectUri = `http://127.0.0.1:${port}/mcp/oauth/callback`;
    const oauth = readOAuth(entry, { ...OAUTH_KEYS, scopes: "oauth.scope" }, redirectUri);
    const config = commonConfig(entry, { auth: entry.raw("oauth") === false ? { type: "none" } : oauth });
    return {
      config,
      syntax: opencodeSyntax(resolve(context.cwd, dirname(entry.file.path)), context.home),
      startFolder: startFolderOf(config, entry.file.project ?? context.cwd, context),
      inherit: inheritAll,
      // Progress restarts OpenCode's timeout, so it limits silence and not the whole call.
      silenceMs: isObject(entry.raw("timeout")) ? undefined : entry.duration("timeout", 1),
    };
  },
  async readRules(open, context) {
    const [given] = await open(inVariable("OPENCODE_PERMISSION", context));
    const rules = Object.entries({ ...readPermissions(await open()), ...given?.content });
    return {
      deniesTool({ name }, tool) {
        const [, action] = rules.findLast(([glob]) => matchesGlob(glob, sanitize(`${name}_${tool}`))) ?? [];
        return action === "deny" || asObject(action)["*"] === "deny";
      },
    };
  },
};

function inVariable(name: string, { variables }: ScanContext): FileLocation[] {
  const givenText = variables[name];
  return givenText ? [{ provider: "opencode", scope: "env", path: `$${name}`, givenText }] : [];
}

/** The action for each pattern, from `tools` and then `permission`. The last pattern that matches decides. */
function readPermissions(files: readonly SourceFile[]): Record<string, unknown> {
  const weakestFirst = files.toReversed();
  const switches = weakestFirst.flatMap((file) =>
    Object.entries(settingAt(file, ["tools"], mapOf(v.boolean())) ?? {}),
  );
  const permissions = weakestFirst.flatMap((file) => {
    const written = settingAt(file, ["permission"], v.union([v.string(), mapOf(v.unknown())])) ?? {};
    return Object.entries(typeof written === "string" ? { "*": written } : written);
  });
  return Object.fromEntries([
    ...switches.map(([glob, isOn]) => [glob, isOn ? "allow" : "deny"]),
    ...permissions,
  ]);
}

function opencodeSyntax(folder: string, home: string): PlaceholderSyntax {
  return (text, read, field) =>
    text.replace(/\{(env|file):([^{}]+)\}|\$\{\w+\}/g, (whole, kind: string | undefined, subject: string) => {
      if (kind === undefined) return valueSyntax(whole, read, field);
      if (kind === "env") return read({ kind: "variable", name: subject, whenUnset: "" });
      return read({ kind: "file", path: resolveUserPath(folder, subject, home) });
    });
}
