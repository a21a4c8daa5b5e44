// The forms of denial that several hosts share.

import * as v from "valibot";
import { matchesAnyGlob, matchesGlob } from "../../base/glob.ts";
import type { Definition } from "../host.ts";
import { firstAt, listAt, targetOf, textsAt } from "../rules.ts";
import type { SourceFile } from "../source-file.ts";

const serverRule = () =>
  v.object({
    serverName: v.optional(v.string()),
    serverCommand: v.optional(v.array(v.string())),
    serverUrl: v.optional(v.string()),
  });
type ServerRule = v.InferOutput<ReturnType<typeof serverRule>>;

/** `deniedMcpServers` and `allowedMcpServers`, as Claude Code and Copilot CLI have them. */
export function readServerLists(
  files: readonly SourceFile[],
): (server: Definition, ...names: string[]) => boolean {
  const managed = files.filter(({ scope }) => scope === "managed");
  const allowing = firstAt(managed, "allowManagedMcpServersOnly") === true ? managed : files;
  const hasAllowList = firstAt(allowing, "allowedMcpServers") !== undefined;
  const allowed = listAt(allowing, ["allowedMcpServers"], serverRule());
  const denied = listAt(files, ["deniedMcpServers"], serverRule());
  return (server, ...names) => {
    if (!hasAllowList && denied.length === 0) return false;
    const { line, url } = targetOf(server);
    const matches = ({ serverName, serverCommand, serverUrl }: ServerRule): boolean => {
      if (serverCommand) return JSON.stringify(serverCommand) === JSON.stringify(line);
      if (serverUrl) return url !== undefined && matchesUrl(serverUrl, url);
      return serverName !== undefined && names.includes(serverName);
    };
    // Once the list has commands or URLs, a name no longer admits a server of that kind.
    const byTarget = allowed.filter((rule) => (url ? rule.serverUrl : rule.serverCommand));
    return (
      denied.some(matches) || (hasAllowList && !(byTarget.length > 0 ? byTarget : allowed).some(matches))
    );
  };
}

/** A pattern without a path covers every path. */
function matchesUrl(pattern: string, url: string): boolean {
  const { href, origin } = URL.parse(url) ?? { href: url, origin: url };
  return [url, href, origin].some((each) => matchesGlob(pattern.toLowerCase(), each.toLowerCase()));
}

/** Hosts put only these characters into the names that a model sees. */
export function sanitize(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** Whether a pattern such as `mcp__db`, `mcp__db__drop` or `mcp__db__*` covers the tool. */
export function coversTool(patterns: readonly string[], server: string, tool: string): boolean {
  const prefix = `mcp__${sanitize(server)}`;
  return matchesAnyGlob(patterns, prefix, `${prefix}__${tool}`, `${prefix}__${sanitize(tool)}`);
}

/** The patterns of `permissions.deny`. One that denies a tool for some arguments denies it for all. */
export function readDeniedPermissions(files: readonly SourceFile[]): string[] {
  return textsAt(files, "permissions", "deny").map((rule) => rule.replace(/^(mcp__.*?)\(.*/s, "$1"));
}
