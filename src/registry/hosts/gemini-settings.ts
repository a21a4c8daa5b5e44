// Where Gemini CLI and its fork Qwen Code keep their settings, and what they switch off.

import { dirname, join } from "node:path";
import * as v from "valibot";
import { matchesAnyGlob, matchesGlob } from "../../base/glob.ts";
import { asObject } from "../../base/json.ts";
import { isWithin, namesIn } from "../../platform/files.ts";
import {
  managedLocation,
  pathVariable,
  projectLocations,
  systemFolder,
  userLocation,
  withAncestors,
} from "../folders.ts";
import type { HostRules, OpenSettings, ScanContext } from "../host.ts";
import { firstAt, listAt, readEnvFiles, textsAt } from "../rules.ts";
import type { FileLocation, SourceFile } from "../source-file.ts";
import { coversTool, readDeniedPermissions } from "./policies.ts";

export interface Product {
  provider: string;
  folder(context: ScanContext): string;
  systemSettings(context: ScanContext): string;
}

export const GEMINI: Product = {
  provider: "gemini",
  folder: (context) => join(pathVariable("GEMINI_CLI_HOME", context) ?? context.home, ".gemini"),
  systemSettings: (context) =>
    pathVariable("GEMINI_CLI_SYSTEM_SETTINGS_PATH", context) ??
    join(systemFolder(context, "gemini-cli", "GeminiCli"), "settings.json"),
};

export const QWEN: Product = {
  provider: "qwen",
  folder: (context) => pathVariable("QWEN_HOME", context) ?? join(context.home, ".qwen"),
  systemSettings: (context) =>
    pathVariable("QWEN_CODE_SYSTEM_SETTINGS_PATH", context) ??
    join(systemFolder(context, "qwen-code", "QwenCode"), "settings.json"),
};

const policyRule = () =>
  v.object({
    toolName: v.optional(v.union([v.string(), v.array(v.string())]), "*"),
    mcpName: v.optional(v.string()),
    decision: v.string(),
    priority: v.optional(v.number(), 0),
    modes: v.optional(v.array(v.string()), ["default"]),
    argsPattern: v.optional(v.unknown()),
    commandPrefix: v.optional(v.unknown()),
    commandRegex: v.optional(v.unknown()),
    toolAnnotations: v.optional(v.unknown()),
    subagent: v.optional(v.unknown()),
  });
type PolicyRule = v.InferOutput<ReturnType<typeof policyRule>>;

export function systemLocations(
  product: Product,
  context: ScanContext,
): Record<"settings" | "defaults", FileLocation> {
  const settings = managedLocation(product.provider, product.systemSettings(context));
  const defaults = {
    ...settings,
    scope: "system",
    path: join(dirname(settings.path), "system-defaults.json"),
  };
  return { settings, defaults };
}

export async function readGeminiRules(
  product: Product,
  open: OpenSettings,
  context: ScanContext,
): Promise<HostRules> {
  const { provider } = product;
  const folder = product.folder(context);
  const system = systemLocations(product, context);
  const settings = await open([
    system.settings,
    ...projectLocations(provider, context.projectFolders, [`.${provider}/settings.json`]),
    userLocation(provider, folder, "settings.json"),
    system.defaults,
  ]);
  const managedServers = asObject(
    firstAt(
      settings.filter(({ scope }) => scope === "managed"),
      "mcpServers",
    ),
  );
  const switches = await open([userLocation(provider, folder, "mcp-server-enablement.json")]);
  const namesAt = (file: SourceFile, key: string): string[] => textsAt([file], "mcp", key).map(normalize);
  const excluded = settings.flatMap((file) => namesAt(file, "excluded"));
  const allowLists = settings
    .filter((file) => firstAt([file], "mcp", "allowed"))
    .map((file) => namesAt(file, "allowed"));
  const excludedTools = [...textsAt(settings, "tools", "exclude"), ...textsAt(settings, "excludeTools")];
  const deniedPermissions = readDeniedPermissions(settings);
  const policies: PolicyRule[] = [];
  for (const each of [dirname(system.settings.path), folder]) {
    const names = namesIn(join(each, "policies")).filter((name) => name.endsWith(".toml"));
    policies.push(
      ...readPolicies(await open(names.map((name) => userLocation(provider, each, "policies", name)))),
    );
  }

  const parents = withAncestors(context.cwd).filter((each) => !isWithin(each, context.home));
  const usersEnvFiles = [join(folder, ".env"), join(context.home, ".env")].map((path) =>
    userLocation(provider, path),
  );
  return {
    ...(await readEnvFiles(
      usersEnvFiles,
      projectLocations(provider, parents, [`.${provider}/.env`, ".env"]),
      context,
    )),
    isOff: ({ name, entry }) =>
      excluded.includes(normalize(name)) ||
      allowLists.some((names) => !names.includes(normalize(name))) ||
      [name, normalize(name)].some((key) => firstAt(switches, key, "enabled") === false) ||
      (Object.hasOwn(managedServers, name) && entry.file.scope !== "managed"),
    deniesTool: ({ name }, tool) =>
      matchesAnyGlob(excludedTools, tool, `${name}__${tool}`, `mcp_${name}_${tool}`) ||
      coversTool([...excludedTools, ...deniedPermissions], name, tool) ||
      policies.find((rule) => appliesTo(rule, name, tool))?.decision === "deny",
  };
}

function normalize(name: string): string {
  return name.trim().toLowerCase();
}

/** The strongest comes first. A rule with a condition counts only if it denies an MCP tool, and then for every call. */
function readPolicies(files: readonly SourceFile[]): PolicyRule[] {
  const counts = (rule: PolicyRule): boolean => {
    if (!rule.modes.includes("default") || rule.subagent || rule.commandPrefix || rule.commandRegex)
      return false;
    const isForMcp =
      rule.mcpName !== undefined || [rule.toolName].flat().some((name) => name.startsWith("mcp_"));
    return !(rule.argsPattern || rule.toolAnnotations) || (rule.decision === "deny" && isForMcp);
  };
  return listAt(files, ["rule"], policyRule())
    .filter(counts)
    .sort((a, b) => b.priority - a.priority);
}

function appliesTo({ mcpName, toolName }: PolicyRule, server: string, tool: string): boolean {
  const names = [toolName].flat();
  if (mcpName === undefined) return matchesAnyGlob(names, `mcp_${server}_${tool}`);
  return matchesGlob(mcpName, server) && matchesAnyGlob(names, tool, `mcp_${server}_${tool}`);
}
