import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Variables } from "../../base/environment.ts";
import { isObject, type KeyPath } from "../../base/json.ts";
import { withoutUndefined } from "../../base/records.ts";
import { splitWords } from "../../base/shell.ts";
import { type Auth, authSchema, type ServerConfig, serverConfigSchema, tlsSchema } from "../config-schema.ts";
import { hasAuthorization } from "../endpoint.ts";
import type { Entry } from "../entry.ts";
import type { TransportType } from "../server.ts";
import type { SourceFile } from "../source-file.ts";

const transports = new Map<string, TransportType>([
  ["stdio", "stdio"],
  ["local", "stdio"],
  ["http", "http"],
  ["streamablehttp", "http"],
  ["httpstream", "http"],
  ["remote", "http"],
  ["sse", "sse"],
]);

/** Reads the fields that all hosts share, in every host's spelling, since people paste entries between hosts. */
export function commonConfig(entry: Entry, given: ServerConfig = {}): ServerConfig {
  const type = given.type ?? readTransport(entry);
  const url = given.url ?? entry.text("url") ?? entry.text("serverUrl") ?? entry.text("transport.url");
  const [command, ...args] = type && type !== "stdio" && url ? [] : readCommandLine(entry);
  const isOff = entry.flag("enabled") === false || entry.flag("disabled") === true;
  const target: ServerConfig = command
    ? {
        type: type === "stdio" ? undefined : type,
        command,
        args: args.length > 0 ? args : undefined,
        cwd: entry.text("cwd"),
        env: entry.textMap("env") ?? entry.textMap("environment") ?? entry.textMap("command.env"),
        // Without a type to choose between them, both are kept, and validation reports the conflict.
        url: type ? undefined : url,
      }
    : {
        type: type ?? (url ? "http" : undefined),
        url,
        headers: entry.textMap("headers") ?? entry.textMap("transport.headers"),
      };
  const config: ServerConfig = {
    ...target,
    description: typeof entry.raw("description") === "string" ? entry.text("description") : undefined,
    enabled: isOff ? false : undefined,
    ...withoutUndefined(given),
  };
  // Hosts skip OAuth when the entry has its own Authorization header.
  const hasCredential = hasAuthorization({ ...config.headers, ...config.headerEnv });
  return hasCredential && config.auth?.type === "oauth" ? { ...config, auth: undefined } : config;
}

/** Finds the servers in a format that several hosts share. Some files have them at the top level. */
export function findServerMap({ content }: SourceFile): KeyPath[] {
  const key = ["mcpServers", "servers"].find((each) => each in content);
  if (key) return [[key]];
  const isServer = (value: unknown): boolean => isObject(value) && ("command" in value || "url" in value);
  return [Object.values(content).some(isServer) ? [] : ["mcpServers"]];
}

/** Reads the fields that only mcpcmd knows, for files that people also write for it. */
export function ownFields(entry: Entry): ServerConfig {
  const isOwnAuth = entry.raw("auth.type") !== undefined;
  if (!isOwnAuth) entry.ignore(["auth"], 'it has no "type"');
  return withoutUndefined({
    envVars: entry.texts("envVars"),
    headerEnv: entry.textMap("headerEnv"),
    bearerTokenEnvVar: entry.text("bearerTokenEnvVar"),
    auth: isOwnAuth ? entry.read("auth", authSchema) : undefined,
    tls: entry.read("tls", tlsSchema),
    startupTimeoutMs: entry.duration("startupTimeoutMs", 1),
    toolTimeoutMs: entry.duration("toolTimeoutMs", 1),
    protocolVersion: entry.read("protocolVersion", serverConfigSchema.entries.protocolVersion),
    roots: entry.read("roots", serverConfigSchema.entries.roots),
    keepAlive: entry.flag("keepAlive"),
    allowHttp: entry.flag("allowHttp"),
    ...toolGlobs(entry),
  });
}

export function toolGlobs(entry: Entry): ServerConfig {
  return withoutUndefined({
    allowedTools: entry.texts("allowedTools"),
    disabledTools: entry.texts("disabledTools"),
  });
}

type OAuthField =
  | "clientId"
  | "clientSecret"
  | "callbackPort"
  | "scopes"
  | "redirectUri"
  | "issuer"
  | "metadataUrl"
  | "resource"
  | "audience";
type OAuthKeys = Partial<Record<OAuthField, string>>;

/** Gemini CLI's keys, which OpenCode nearly shares. */
export const OAUTH_KEYS: OAuthKeys = {
  clientId: "oauth.clientId",
  clientSecret: "oauth.clientSecret",
  scopes: "oauth.scopes",
  redirectUri: "oauth.redirectUri",
};

/**
 * Reads OAuth settings from the host's `keys`. Without any, the server's response decides whether to sign in.
 * A client that was registered for a host accepts only that host's redirect URI, so that is its default.
 */
export function readOAuth(entry: Entry, keys: OAuthKeys, hostRedirectUri?: string): Auth | undefined {
  const clientId = keys.clientId && entry.text(keys.clientId);
  const audience = keys.audience && readWords(entry, keys.audience)?.join(" ");
  const given = Object.entries({
    clientId,
    clientSecret: keys.clientSecret && entry.text(keys.clientSecret),
    callbackPort: keys.callbackPort && entry.number(keys.callbackPort),
    scopes: keys.scopes && readWords(entry, keys.scopes),
    redirectUri: (keys.redirectUri && entry.text(keys.redirectUri)) ?? (clientId && hostRedirectUri),
    issuer: keys.issuer && entry.text(keys.issuer),
    metadataUrl: keys.metadataUrl && entry.text(keys.metadataUrl),
    resource: keys.resource && entry.text(keys.resource),
    params: audience ? { audience } : undefined,
  }).filter(([, value]) => value !== undefined);
  return given.length > 0 ? { type: "oauth", ...Object.fromEntries(given) } : undefined;
}

/** Scopes and audiences are written as a list, or as one string with spaces between them. */
function readWords(entry: Entry, key: string): string[] | undefined {
  return Array.isArray(entry.raw(key)) ? entry.texts(key) : (entry.text(key)?.match(/\S+/g) ?? undefined);
}

/** Copilot's allow list, in which `*` is every tool. A `tools` of another shape belongs to another host. */
export function readToolList(entry: Entry): string[] | undefined {
  const tools = entry.raw("tools");
  const isList = Array.isArray(tools) && tools.every((tool) => typeof tool === "string");
  return isList && !tools.includes("*") ? tools : undefined;
}

export const inheritAll = (variables: Variables): Variables => variables;

function readTransport(entry: Entry): TransportType | undefined {
  const keys = ["type", "transport.type", "transport", "transportType"];
  const key = keys.find((each) => typeof entry.raw(each) === "string");
  const spelling = key && entry.text(key);
  if (!spelling) return undefined;
  const transport = transports.get(spelling.toLowerCase().replace(/[\s_-]/g, ""));
  if (!transport) entry.fail(key, `mcpcmd speaks stdio, http and sse, not ${JSON.stringify(spelling)}.`);
  return transport;
}

function readCommandLine(entry: Entry): string[] {
  const written = entry.raw("command");
  const head = Array.isArray(written)
    ? (entry.texts("command") ?? [])
    : splitCommand(entry.text(isObject(written) ? "command.path" : "command"));
  return head.length > 0 ? [...head, ...(entry.texts("args") ?? entry.texts("command.args") ?? [])] : [];
}

/** Install links put the arguments into `command`, so it is split, unless it is a path with spaces. */
function splitCommand(command: string | undefined): string[] {
  if (command === undefined) return [];
  const words = splitWords(command);
  const [program = "", next] = words;
  if (next === undefined) return [command];
  const exists = (path: string): boolean => isAbsolute(path) && existsSync(path);
  const isQuotedOrBare = /^\s*["']/.test(command) || /^[\w.+-]+$/.test(program);
  const isBeforeFlag = /^--?\w/.test(next);
  if (exists(command) || !(isQuotedOrBare || isBeforeFlag || exists(program))) return [command];
  return words;
}
