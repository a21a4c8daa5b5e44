import { join } from "node:path";
import { appFolder, pathVariable } from "../folders.ts";
import type { HostAdapter, ScanContext } from "../host.ts";
import { commonConfig, inheritAll, OAUTH_KEYS, readOAuth } from "./common.ts";
import { editorSyntax } from "./syntaxes.ts";

/** A host whose `mcpServers` are like Cursor's, with `disabled` and `disabledTools`. */
interface PlainHost {
  provider: string;
  /** Relative to home. */
  userFile?: string;
  projectFile?: string;
  otherFiles?(context: ScanContext): string[];
  /** Whether `${VAR}` is a variable in commands and URLs too. */
  hasPlainVariables?: boolean;
  /** By default, a program gets only the basic variables. */
  inheritsAll?: boolean;
  /** By default, the user's servers start in the home folder. */
  startsInWorkspace?: boolean;
  cwdKey?: string;
  /** The unit of `timeout`, if it has one. */
  timeoutUnitMs?: number;
}

const rows: PlainHost[] = [
  {
    provider: "kiro",
    userFile: ".kiro/settings/mcp.json",
    projectFile: ".kiro/settings/mcp.json",
    hasPlainVariables: true,
    timeoutUnitMs: 1,
  },
  {
    provider: "antigravity",
    userFile: ".gemini/config/mcp_config.json",
    projectFile: ".agents/mcp_config.json",
    otherFiles: ({ home }) => [join(home, ".gemini/antigravity/mcp_config.json")],
    inheritsAll: true,
  },
  {
    provider: "junie",
    userFile: ".junie/mcp/mcp.json",
    projectFile: ".junie/mcp/mcp.json",
    inheritsAll: true,
  },
  {
    provider: "cline",
    otherFiles: (context) => [
      pathVariable("CLINE_MCP_SETTINGS_PATH", context) ??
        join(context.home, ".cline/data/settings/cline_mcp_settings.json"),
      extensionSettings(context, "saoudrizwan.claude-dev", "cline_mcp_settings.json"),
    ],
    timeoutUnitMs: 1000,
  },
  {
    provider: "roo",
    projectFile: ".roo/mcp.json",
    startsInWorkspace: true,
    otherFiles: (context) => [extensionSettings(context, "rooveterinaryinc.roo-cline", "mcp_settings.json")],
    timeoutUnitMs: 1000,
  },
  {
    provider: "warp",
    userFile: ".warp/.mcp.json",
    projectFile: ".warp/.mcp.json",
    hasPlainVariables: true,
    inheritsAll: true,
    cwdKey: "working_directory",
  },
  { provider: "lm-studio", userFile: ".lmstudio/mcp.json" },
];

export const plainHosts: HostAdapter[] = rows.map((row) => {
  const {
    provider,
    userFile,
    projectFile,
    otherFiles,
    hasPlainVariables,
    cwdKey = "cwd",
    timeoutUnitMs,
  } = row;
  return {
    provider,
    projectFiles: projectFile ? [projectFile] : [],
    userFiles: (context) => [
      ...(userFile ? [join(context.home, userFile)] : []),
      ...(otherFiles?.(context) ?? []),
    ],
    interpret: (entry, { workspace, home }) => ({
      config: commonConfig(entry, {
        auth: readOAuth(entry, OAUTH_KEYS),
        cwd: entry.raw("command") ? entry.text(cwdKey) : undefined,
        toolTimeoutMs: timeoutUnitMs && entry.duration("timeout", timeoutUnitMs),
      }),
      syntax: editorSyntax(entry.file.project ?? workspace, home, { hasPlainVariables, whenUnset: "" }),
      folder: entry.file.project ?? (row.startsInWorkspace ? workspace : home),
      inherit: row.inheritsAll ? inheritAll : undefined,
      deniedTools: entry.texts("disabledTools"),
    }),
  };
});

function extensionSettings(context: ScanContext, extension: string, name: string): string {
  return join(appFolder(context), "Code/User/globalStorage", extension, "settings", name);
}
