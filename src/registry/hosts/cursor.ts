import { join } from "node:path";
import { matchesAnyGlob } from "../../base/glob.ts";
import { pathVariable, projectLocations, userLocation, xdgConfigFolder } from "../folders.ts";
import type { HostAdapter } from "../host.ts";
import { textsAt } from "../rules.ts";
import { commonConfig, inheritAll, readOAuth } from "./common.ts";
import { editorSyntax } from "./syntaxes.ts";

const provider = "cursor";
const OAUTH_KEYS = { clientId: "auth.CLIENT_ID", clientSecret: "auth.CLIENT_SECRET", scopes: "auth.scopes" };

export const cursor: HostAdapter = {
  provider,
  projectFiles: [".cursor/mcp.json"],
  userFiles: ({ home }) => [join(home, ".cursor/mcp.json")],
  pathPattern: /[\\/]\.cursor[\\/]mcp\.json$/,
  interpret: (entry, { workspace, home }) => ({
    config: commonConfig(entry, { auth: readOAuth(entry, OAUTH_KEYS, "http://localhost:8787/callback") }),
    syntax: editorSyntax(entry.file.project ?? workspace, home),
    folder: entry.file.project ?? home,
    inherit: inheritAll,
    envFile: entry.text("envFile"),
  }),
  // These are the files of Cursor's CLI. The editor keeps its switches in a database.
  async readRules(open, context) {
    const { home, projectFolders } = context;
    const usual = join(home, ".cursor");
    const folders = [
      pathVariable("CURSOR_CONFIG_DIR", context) ?? usual,
      join(xdgConfigFolder(context), "cursor"),
    ];
    const settings = await open([
      ...projectLocations(provider, projectFolders, [".cursor/cli.json"]),
      ...folders.map((folder) => userLocation(provider, folder, "cli-config.json")),
    ]);
    const denied = textsAt(settings, "permissions", "deny").map((rule) => rule.replace(/, */, ":"));
    const switches = projectFolders.map((folder) => {
      const slug = folder.match(/[A-Za-z0-9]+/g)?.join("-") ?? "";
      const path = join(
        pathVariable("CURSOR_DATA_DIR", context) ?? usual,
        "projects",
        slug,
        "mcp-disabled.json",
      );
      return { ...userLocation(provider, path), isList: true };
    });
    const disabled = textsAt(await open(switches));
    return {
      isOff: ({ name }) => disabled.includes(name),
      deniesTool: ({ name }, tool) => matchesAnyGlob(denied, `Mcp(${name}:${tool})`, `Mcp(${name})`),
    };
  },
};
