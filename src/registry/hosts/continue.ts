import { basename, extname, join } from "node:path";
import { asObject, toText } from "../../base/json.ts";
import { namesIn } from "../../platform/files.ts";
import { Entry, entriesAt } from "../entry.ts";
import { pathVariable, projectLocations, userLocation } from "../folders.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import { readEnvFiles } from "../rules.ts";
import { type PlaceholderSyntax, valueSyntax } from "../variables.ts";
import { commonConfig } from "./common.ts";

const provider = "continue";

export const continueHost: HostAdapter = {
  provider,
  otherFiles(context) {
    const inProject = context.projectFolders.flatMap((project) =>
      projectLocations(
        provider,
        [project],
        blockFiles(join(project, ".continue")).map((path) => join(".continue", path)),
      ),
    );
    const folder = continueFolder(context);
    return [
      ...inProject,
      ...["config.yaml", ...blockFiles(folder)].map((path) => userLocation(provider, folder, path)),
    ];
  },
  pathPattern: /[\\/]\.continue[\\/].*\.ya?ml$/,
  entries(file) {
    const { mcpServers, command, url } = file.content;
    if (command || url) return [new Entry(basename(file.path, extname(file.path)), [{ file, at: [] }])];
    if (!Array.isArray(mcpServers)) return entriesAt(file, ["mcpServers"]);
    // An item with `uses` is defined on Continue's hub.
    return mcpServers
      .map(asObject)
      .flatMap(({ name, uses }, index) =>
        uses ? [] : new Entry(toText(name ?? index), [{ file, at: ["mcpServers", index] }]),
      );
  },
  interpret: (entry, { workspace }) => ({
    config: commonConfig(entry, {
      headers: entry.textMap("requestOptions.headers"),
      startupTimeoutMs: entry.duration("connectionTimeout", 1),
    }),
    syntax: secretsSyntax,
    folder: entry.file.project ?? workspace,
  }),
  readRules: (_, context) =>
    readEnvFiles(
      [userLocation(provider, continueFolder(context), ".env")],
      projectLocations(provider, context.projectFolders, [".continue/.env", ".env"]),
      context,
    ),
};

function continueFolder(context: ScanContext): string {
  return pathVariable("CONTINUE_GLOBAL_DIR", context) ?? join(context.home, ".continue");
}

function blockFiles(folder: string): string[] {
  const names = namesIn(join(folder, "mcpServers")).filter((name) => /\.(?:ya?ml|json)$/i.test(name));
  return names.map((name) => join("mcpServers", name));
}

const secretsSyntax: PlaceholderSyntax = (text, read, field) =>
  text.replace(/\$\{\{ *secrets\.(\w+) *\}\}|\$\{\w+\}/g, (whole, name?: string) =>
    name ? read({ kind: "variable", name }) : valueSyntax(whole, read, field),
  );
