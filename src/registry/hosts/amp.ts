import { join } from "node:path";
import * as v from "valibot";
import { matchesGlob } from "../../base/glob.ts";
import { mapOf } from "../../formats/object-schemas.ts";
import { managedLocation, systemFolder, xdgConfigFolder } from "../folders.ts";
import type { HostAdapter } from "../host.ts";
import { listAt, targetOf, textsAt } from "../rules.ts";
import { commonConfig, inheritAll } from "./common.ts";
import { coversTool } from "./policies.ts";
import { editorSyntax } from "./syntaxes.ts";

const FILES = ["settings.json", "settings.jsonc"];

export const amp: HostAdapter = {
  provider: "amp",
  overridingFiles: (context) => [
    managedLocation("amp", systemFolder(context, "ampcode"), "managed-settings.json"),
  ],
  projectFiles: FILES.map((name) => `.amp/${name}`),
  userFiles: (context) => FILES.map((name) => join(xdgConfigFolder(context), "amp", name)),
  serverMaps: () => [["amp.mcpServers"]],
  interpret: (entry, { workspace, home }) => ({
    config: commonConfig(entry, { allowedTools: entry.texts("includeTools") }),
    syntax: editorSyntax(workspace, home, { hasPlainVariables: true, whenUnset: "" }),
    inherit: inheritAll,
  }),
  // In each file the first rule that matches decides, and no file can allow what another rejects.
  async readRules(open) {
    const files = await open();
    const serverRule = v.object({ matches: mapOf(v.unknown()), action: v.string() });
    const toolRule = v.object({ tool: v.string(), action: v.string(), matches: v.optional(v.unknown()) });
    const serverRules = files.map((file) => listAt([file], ["amp.mcpPermissions"], serverRule));
    const toolRules = files.map((file) =>
      listAt([file], ["amp.permissions"], toolRule).filter(({ matches }) => !matches),
    );
    const disabledTools = textsAt(files, "amp.tools.disable");
    return {
      isOff(server) {
        const { line, url } = targetOf(server);
        const texts = new Map([
          ["url", [url]],
          ["command", [line?.[0], line?.join(" ")]],
          ["args", [line?.slice(1).join(" ")]],
        ]);
        const fits = ([key, glob]: [string, unknown]): boolean =>
          texts.get(key)?.some((text) => text !== undefined && matchesGlob(String(glob), text)) === true;
        return serverRules.some(
          (rules) => rules.find(({ matches }) => Object.entries(matches).every(fits))?.action === "reject",
        );
      },
      deniesTool: ({ name }, tool) =>
        disabledTools.includes(tool) ||
        coversTool(disabledTools, name, tool) ||
        toolRules.some(
          (rules) => rules.find((rule) => coversTool([rule.tool], name, tool))?.action === "reject",
        ),
    };
  },
};
