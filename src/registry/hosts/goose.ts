import { join } from "node:path";
import { entriesAt } from "../entry.ts";
import { appFolder, pathVariable, userLocation, xdgConfigFolder } from "../folders.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import { textsAt } from "../rules.ts";
import { commonConfig, inheritAll } from "./common.ts";
import { sanitize } from "./policies.ts";

export const goose: HostAdapter = {
  provider: "goose",
  userFiles: (context) => [join(gooseFolder(context), "config.yaml")],
  pathPattern: /[\\/]goose[\\/](?:config[\\/])?config\.yaml$/,
  // The other extensions are parts of Goose itself.
  entries: (file) => entriesAt(file, ["extensions"]).filter((entry) => entry.raw("cmd") || entry.raw("uri")),
  interpret(entry) {
    const [command, url] = [entry.text("cmd"), entry.text("uri")];
    // Goose looks for these in the environment, and then in a keychain of its own.
    const secrets = Object.fromEntries((entry.texts("env_keys") ?? []).map((name) => [name, `\${${name}}`]));
    const env = { ...secrets, ...entry.textMap("envs") };
    const target = command ? { command, args: entry.texts("args"), env } : { url };
    const available = entry.texts("available_tools");
    return {
      config: commonConfig(entry, { ...target, toolTimeoutMs: entry.duration("timeout", 1000) }),
      moreVariables: entry.textMap("envs"),
      inherit: inheritAll,
      allowedTools: available?.length ? available : undefined,
    };
  },
  async readRules(open, context) {
    const denied = textsAt(
      await open([userLocation("goose", gooseFolder(context), "permission.yaml")]),
      "user",
      "never_allow",
    );
    return {
      deniesTool: ({ name }, tool) =>
        denied.includes(`${sanitize(name.replace(/\s/g, "")).toLowerCase()}__${tool}`),
    };
  },
};

function gooseFolder(context: ScanContext): string {
  const root = pathVariable("GOOSE_PATH_ROOT", context);
  if (root) return join(root, "config");
  if (context.platform === "win32") return join(appFolder(context), "Block", "goose", "config");
  return join(xdgConfigFolder(context), "goose");
}
