import { resolve } from "node:path";
import { type Environment, readVariable, type Variables } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { type JsonObject, mapValues } from "../base/json.ts";
import { MODE_VARIABLES } from "../base/modes.ts";
import type { ProtocolVersion } from "../base/protocol-versions.ts";
import { filterEntries, withoutNullish } from "../base/records.ts";
import { Redactor } from "../base/redaction/redactor.ts";
import { splitWords } from "../base/shell.ts";
import { mapStrings } from "../formats/template.ts";
import { isLoopback } from "../platform/loopback.ts";
import type { Launch } from "../platform/program.ts";
import type { Auth, ServerConfig } from "./config-schema.ts";
import { type ExpandField, readPlaceholder } from "./variables.ts";

interface EndpointBase {
  /** What the user calls the server, for messages and repair commands. */
  name: string;
  /** The name that its sign-in is stored under: the definition's, even if `name` is an ID. Ad hoc servers have none. */
  accountName?: string;
  /** Hides the definition's secrets, and the tokens from signing in. */
  redactor: Redactor;
  /** The only version to speak. */
  protocolVersion?: ProtocolVersion;
  /** The folders that its definition offers it, as absolute paths. */
  roots?: string[];
  /** The client capabilities to announce, in place of the default ones. */
  capabilities?: JsonObject;
  /** Results, by method, for requests that the server may send outside any call, such as `roots/list`. */
  fixedResults?: Record<string, JsonObject>;
}

export interface StdioEndpoint extends EndpointBase {
  transport: "stdio";
  command: string;
  args: string[];
  cwd: string;
  /** The child's whole environment. */
  env: Record<string, string>;
}

export interface HttpEndpoint extends EndpointBase {
  transport: "http" | "sse";
  url: string;
  headers: Record<string, string>;
  /** Prints more headers. Its `env` is its whole environment. */
  headersHelper?: Launch;
  auth?: Auth;
  /** With absolute paths. */
  tls?: ServerConfig["tls"];
  allowHttp: boolean;
}

/** Everything needed to reach a server, with all placeholders filled in. */
export type Endpoint = StdioEndpoint | HttpEndpoint;

/** The rules that depend on where a definition comes from. */
export interface ResolveOptions {
  expand: ExpandField;
  /** The default `cwd`, and the base of a relative one. */
  folder: string;
  /** What a program inherits beside its own `env`. By default, `safeVariables`. */
  inherited?: Variables;
  helperShell?: HelperShell;
}

/** How a host runs a `headersHelper`, which to it is a line for the shell. */
export interface HelperShell {
  cwd: string;
  env(variables: Variables, url: string): Variables;
}

type ResolveInput = ResolveOptions & { name: string; config: ServerConfig; environment: Environment };

const SAFE_VARIABLE =
  /^(?:HOME|LOGNAME|PATH|SHELL|TERM|USER|LANG|LC_\w+|TZ|TMPDIR|(?:HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|(?:LOCAL)?APPDATA|HOME(?:DRIVE|PATH)|PATHEXT|COMSPEC|PROCESSOR_ARCHITECTURE|PROGRAM(?:FILES|DATA)|SYSTEM(?:DRIVE|ROOT)|WINDIR|TE?MP|USER(?:NAME|PROFILE))$/i;
/** What a browser needs to open its window. */
const DISPLAY_VARIABLE =
  /^(?:(?:WAYLAND_)?DISPLAY|XAUTHORITY|XDG_(?:RUNTIME_DIR|SESSION_TYPE|CURRENT_DESKTOP)|BROWSER)$/;

export function isSafeVariable(name: string): boolean {
  return SAFE_VARIABLE.test(name) || DISPLAY_VARIABLE.test(name) || MODE_VARIABLES.includes(name);
}

/** The few variables that a program needs to find its tools, its locale, the display and the network. */
export function safeVariables(variables: Variables): Variables {
  return filterEntries(variables, isSafeVariable);
}

export function resolveEndpoint(
  name: string,
  config: ServerConfig,
  options: ResolveOptions,
  environment: Environment,
): Endpoint {
  const input = { ...options, name, config, environment };
  try {
    const endpoint = config.url === undefined ? resolveStdio(input) : resolveHttp(config.url, input);
    if (config.roots) endpoint.roots = resolveRoots(config.roots, options);
    return config.protocolVersion ? { ...endpoint, protocolVersion: config.protocolVersion } : endpoint;
  } catch (error) {
    throw error instanceof McpcmdError ? error.with({ message: `Server ${name}: ${error.message}` }) : error;
  }
}

export function resolveRoots(roots: string[], { folder, expand }: ResolveOptions): string[] {
  return roots.map((root) => resolve(folder, expand(root, "cwd")));
}

function resolveStdio({ name, config, expand, folder, inherited, environment }: ResolveInput): StdioEndpoint {
  const { variables, platform } = environment;
  const configuredEnv = withoutNullish({
    ...Object.fromEntries((config.envVars ?? []).map((each) => [each, readVariable(each, environment)])),
    ...mapValues(config.env ?? {}, (value) => expand(value, "env")),
  });
  const command = expand(config.command ?? "", "command");
  const args = (config.args ?? []).map((arg) => expand(arg, "args"));
  const inheritedEnv = withoutNullish(inherited ?? safeVariables(variables));
  const isConfigured = (variable: string): boolean =>
    readVariable(variable, { variables: configuredEnv, platform }) !== undefined;
  return {
    transport: "stdio",
    name,
    command,
    args,
    cwd: resolve(folder, expand(config.cwd ?? ".", "cwd")),
    env: { ...filterEntries(inheritedEnv, (each) => !isConfigured(each)), ...configuredEnv },
    redactor: new Redactor({
      configured: Object.entries(configuredEnv),
      inherited: [inheritedEnv],
      lines: [[command, ...args]],
    }),
  };
}

function resolveHttp(address: string, input: ResolveInput): HttpEndpoint {
  const { name, config, expand, folder, environment } = input;
  const required = (name: string): string => readPlaceholder({ kind: "variable", name }, environment);
  const url = parseServerUrl(expand(address, "url"));
  const headers = {
    ...mapValues(config.headers ?? {}, (value) => expand(value, "headers")),
    ...mapValues(config.headerEnv ?? {}, required),
  };
  if (url.username || url.password) {
    // fetch refuses a URL that has a user name or password.
    const login = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    );
    if (!hasAuthorization(headers)) headers.Authorization = `Basic ${btoa(login)}`;
    url.username = url.password = "";
  }
  const auth: Auth | undefined = config.bearerTokenEnvVar
    ? { type: "bearer", token: required(config.bearerTokenEnvVar) }
    : config.auth && expandAuth(config.auth, expand);
  if (auth?.type === "workload_identity" && auth.tokenFile) auth.tokenFile = resolve(folder, auth.tokenFile);
  if (auth?.type === "private_key_jwt" && auth.certificate && !auth.certificate.includes("-----BEGIN"))
    auth.certificate = resolve(folder, auth.certificate);

  const redactor = new Redactor({ configured: Object.entries(headers), lines: [[url.href]] });
  if (auth?.type === "bearer") redactor.add({ secrets: [auth.token] });
  if (auth && "clientSecret" in auth && auth.clientSecret) redactor.add({ secrets: [auth.clientSecret] });
  const transport = config.type === "sse" ? "sse" : "http";
  return {
    transport,
    name,
    url: url.href,
    headers,
    auth,
    allowHttp: config.allowHttp ?? false,
    redactor,
    ...(config.headersHelper && { headersHelper: resolveHelper(config.headersHelper, url.href, input) }),
    ...(config.tls && { tls: mapValues(config.tls, (path = "") => resolve(folder, expand(path, "cwd"))) }),
  };
}

function resolveHelper(written: string | string[], url: string, input: ResolveInput): Launch {
  const { expand, folder, helperShell, environment } = input;
  if (helperShell && typeof written === "string") {
    const env = withoutNullish(helperShell.env(environment.variables, url));
    return { command: written, args: [], shell: true, cwd: helperShell.cwd, env };
  }
  // The line is split before it is filled in, so that a variable's value stays one word.
  const [command = "", ...args] = typeof written === "string" ? splitWords(written) : written;
  return {
    command: expand(command, "command"),
    args: args.map((arg) => expand(arg, "args")),
    cwd: folder,
    env: withoutNullish(environment.variables),
  };
}

export function hasAuthorization(headers: Record<string, string>): boolean {
  return Object.keys(headers).some((name) => /^authorization$/i.test(name));
}

export function parseServerUrl(address: string): URL {
  const url = URL.parse(address);
  if (url?.protocol === "https:" || url?.protocol === "http:") return url;
  throw new McpcmdError("CONFIG_INVALID", "The URL is not valid. It must start with https:// or http://.");
}

/** Refuses plain HTTP beyond loopback, where anyone on the way could read tokens and results. */
export function requireSecureUrl(url: URL, allowHttp: boolean): void {
  if (url.protocol === "https:" || isLoopback(url) || allowHttp) return;
  const message = `${url.origin} is plain HTTP, and a remote server must use HTTPS. On a network that you trust, such as a CI service container's, pass --allow-http or set "allowHttp": true in your own config.`;
  throw new McpcmdError("CONFIG_INVALID", message);
}

export function expandAuth(auth: Auth, expand: ExpandField): Auth {
  return mapStrings(auth, (text, key) => expand(text, key === "tokenFile" ? "cwd" : "auth"));
}
