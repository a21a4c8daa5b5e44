import type { AppOptions } from "../app/options.ts";
import { McpcmdError } from "../base/errors.ts";
import { toText } from "../base/json.ts";
import { logLevels } from "../base/log-levels.ts";
import { protocolVersions } from "../base/protocol-versions.ts";
import { flagOf, type OptionTable, type OptionValues, readOptions } from "../formats/options.ts";
import { readHeaders } from "./flag-values.ts";

/** The flags that may stand before or after a command's name. Each command says which of them it honours. */
export const globalFlags = {
  config: { type: "list", placeholder: "PATH", description: "Also read servers from this file" },
  ext: {
    type: "list",
    placeholder: "PATH",
    description: "Use an extension without installing it (MCPCMD_EXT)",
  },
  pretty: { type: "bool", description: "Print for people (on a terminal, MCPCMD_PRETTY)" },
  json: { type: "bool", description: "Print JSON" },
  compact: { type: "bool", description: "Print plain text for a model, as short as it can be" },
  maxInline: {
    type: "string",
    placeholder: "BYTES|none",
    description: "Larger data goes to a file (default 65536, or 16384 with --compact)",
  },
  verbose: { type: "bool", description: "Log each step to stderr" },
  timeout: { type: "number", placeholder: "SECONDS", description: "Give up after this long" },
  answer: { type: "list", placeholder: "JSON", description: "Answer a server's request for input ahead" },
  keepAlive: { type: "bool", description: "Hold the connection for later commands (MCPCMD_KEEP_ALIVE)" },
  session: {
    type: "string",
    placeholder: "NAME",
    description: "Hold the connection under a name, for commands from any folder or environment",
  },
  readOnly: { type: "bool", description: "Refuse tools that are not marked read-only (MCPCMD_READ_ONLY)" },
  mock: { type: "bool", description: "Answer a declared command from its mocks, offline (MCPCMD_MOCK)" },
  locked: { type: "bool", description: "Refuse tools that differ from mcpcmd.lock" },
  trustProject: {
    type: "bool",
    description: "Use the project's servers without approval (MCPCMD_TRUST_PROJECT)",
  },
  allowHttp: { type: "bool", description: "Permit plain HTTP beyond loopback" },
  header: { type: "list", placeholder: "K=V", description: "A header for a server that is given as a URL" },
  protocol: {
    type: "string",
    placeholder: "VERSION",
    choices: protocolVersions,
    description: "Speak only this version of MCP",
  },
  trace: { type: "string", placeholder: "FILE|-", description: "Add each message to a file, or show it" },
  logLevel: {
    type: "string",
    placeholder: "LEVEL",
    choices: logLevels,
    description: "Show the server's log messages from this level up",
  },
  root: { type: "list", placeholder: "DIR", description: "Offer this folder to the server as a root" },
  sampling: {
    type: "string",
    placeholder: "PROVIDER",
    description: "Let the server ask this language model",
  },
  help: { type: "bool", description: "Show help" },
} as const satisfies OptionTable;

export type GlobalFlags = OptionValues<typeof globalFlags>;

export type GlobalFlagKey = keyof typeof globalFlags;

/** A flag that a command honours, or one that it only tolerates because it does what that asks in any case. */
export type FlagUse = GlobalFlagKey | { tolerated: GlobalFlagKey };

const { compact, header, protocol, session, trace, logLevel, root, sampling, ...others } = globalFlags;
/** A declared command or a pipeline may have a flag of one of these names, which then hides the global one. */
export const hideableFlags = { compact, header, protocol, session, trace, logLevel, root, sampling };
export const reservedFlags = others;

export const printingFlags = ["pretty", "json", "compact", "maxInline"] as const;
export const lookupFlags = ["config", "ext", "trustProject"] as const;
export const sessionFlags = [
  ...lookupFlags,
  "timeout",
  "answer",
  "keepAlive",
  "session",
  { tolerated: "readOnly" },
  "allowHttp",
  "protocol",
  "trace",
  "logLevel",
  "root",
  "sampling",
] as const;
export const connectionFlags = [...sessionFlags, "header"] as const;
export const callFlags = [...sessionFlags, "readOnly", "locked"] as const;
export const declaredFlags = [...printingFlags, "ext"] as const;

/** The global flags that a command with these uses does not refuse. */
export function acceptedFlags(uses: readonly FlagUse[] = printingFlags): OptionTable {
  const keys = [...uses.map((use) => (typeof use === "string" ? use : use.tolerated)), "verbose", "help"];
  return Object.fromEntries(Object.entries(globalFlags).filter(([key]) => keys.includes(key)));
}

/** The global flags that have an effect on a command, which are those that help and completion offer. */
export function honouredFlags(command: { globalFlags?: readonly FlagUse[]; kind?: string }): OptionTable {
  const flags = acceptedFlags(command.globalFlags?.filter((use) => typeof use === "string"));
  if (command.kind !== "declared" || !flags.maxInline) return flags;
  const description = "With --compact, larger text goes to a file (default 16384)";
  return { ...flags, maxInline: { ...flags.maxInline, description } };
}

/** Someone who passes `--read-only` or `--config` counts on it, so a command must not pass over one. */
export function refuseIgnoredFlags(given: GlobalFlags, accepted: OptionTable, command: string): void {
  // A command that takes no such limit prints all its data, as "none" asks.
  const asked = { ...given, maxInline: given.maxInline === "none" ? undefined : given.maxInline };
  for (const [key, option] of Object.entries(globalFlags)) {
    if (asked[key as GlobalFlagKey] === undefined || key in accepted) continue;
    throw new McpcmdError(
      "USAGE_ERROR",
      `${flagOf(key, option)} has no effect on "${command}". Leave it out.`,
    );
  }
}

/** A value that is out of range is refused here, before the command starts. */
export function readGlobalFlags(given: ReadonlyMap<string, readonly string[]>): GlobalFlags {
  const flags = readOptions(globalFlags, given);
  timeoutMsOf(flags);
  maxInlineBytesOf(flags);
  if (flags.compact && (flags.json || flags.pretty))
    throw new McpcmdError("USAGE_ERROR", "--compact cannot go with --json or --pretty.");
  if (flags.session === "") throw new McpcmdError("USAGE_ERROR", "--session needs a name.");
  readHeaders(flags.header);
  return flags;
}

export function toAppOptions(flags: GlobalFlags): AppOptions {
  const { config, ext, trustProject, readOnly, mock, locked, allowHttp, keepAlive } = flags;
  return {
    configPaths: config,
    extensionPaths: ext,
    trustProject,
    readOnly,
    mock,
    locked,
    allowHttp,
    protocolVersion: flags.protocol,
    logLevel: flags.logLevel,
    roots: flags.root,
    sampling: flags.sampling,
    keepAlive,
    session: flags.session,
    urlHeaders: readHeaders(flags.header),
    keepSpelling: true,
  };
}

export function timeoutMsOf({ timeout }: GlobalFlags): number | undefined {
  if (timeout === undefined) return undefined;
  const ms = Math.ceil(Number(toText(timeout)) * 1000);
  if (ms > 0) return ms;
  throw new McpcmdError("USAGE_ERROR", "--timeout takes a number of seconds above 0.");
}

export function maxInlineBytesOf({ compact, maxInline = compact ? "16384" : "65536" }: GlobalFlags): number {
  if (maxInline === "none") return Number.POSITIVE_INFINITY;
  if (/^\d+$/.test(maxInline)) return Number(maxInline);
  throw new McpcmdError("USAGE_ERROR", `--max-inline takes a number of bytes or "none", not "${maxInline}".`);
}
