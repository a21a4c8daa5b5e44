import { resolve } from "node:path";
import * as v from "valibot";
import { McpcmdError } from "../../../base/errors.ts";
import { plainNumber } from "../../../base/json.ts";
import { withoutUndefined } from "../../../base/records.ts";
import { flagOf, type OptionTable, type OptionValues } from "../../../formats/options.ts";
import {
  type Auth,
  authSchema,
  findConfigProblem,
  type ServerConfig,
} from "../../../registry/config-schema.ts";
import { parseServerUrl, requireSecureUrl } from "../../../registry/endpoint.ts";
import { pointsInto } from "../../../registry/folders.ts";
import { addServer } from "../../../registry/own-config.ts";
import { type Context, defineCommand } from "../../command.ts";
import { readGlobs, readHeaders, readPairs } from "../../flag-values.ts";
import { printingFlags, timeoutMsOf } from "../../global-flags.ts";

const authOptions = {
  auth: {
    type: "string",
    placeholder: "TYPE",
    choices: ["oauth", "client_credentials", "private_key_jwt", "workload_identity", "bearer", "none"],
    description: "How to sign in; oauth if another of these flags is given",
  },
  clientId: { type: "string", placeholder: "ID", description: "The client that you registered" },
  clientSecret: { type: "string", placeholder: "TEXT", description: "Its secret, best as '${VAR}'" },
  privateKey: { type: "string", placeholder: "TEXT", description: "Its private key, best as '${VAR}'" },
  token: { type: "string", placeholder: "TEXT", description: "A bearer or a job's token, best as '${VAR}'" },
  issuer: { type: "string", placeholder: "URL", description: "The authorization server to trust" },
  scope: { type: "list", placeholder: "SCOPE", description: "A scope to ask for" },
  callbackPort: { type: "number", placeholder: "PORT", description: "The port in the client's redirect URI" },
} as const satisfies OptionTable;

const httpOptions = {
  url: { type: "string", placeholder: "URL", description: "The server's address" },
  header: { type: "list", placeholder: "K=V", description: "A header to send; 'K: V' works too" },
  headerEnv: { type: "list", placeholder: "K=VAR", description: "A header whose value is in a variable" },
  ...authOptions,
} as const satisfies OptionTable;

const stdioOptions = {
  command: {
    type: "string",
    placeholder: "PROGRAM",
    description: "The program to start, in place of -- command",
  },
  arg: { type: "list", description: "An argument for --command" },
  env: { type: "list", placeholder: "K=V", description: "A variable to set for the program" },
  envVar: { type: "list", placeholder: "VAR", description: "A variable to pass on to the program" },
  cwd: { type: "string", placeholder: "PATH", description: "The folder to start in" },
} as const satisfies OptionTable;

const options = {
  ...httpOptions,
  ...stdioOptions,
  transport: {
    type: "string",
    choices: ["stdio", "http", "streamable-http", "sse"],
    description: "By default, it follows from the URL or command",
  },
  description: { type: "string", placeholder: "TEXT", description: "A note on what the server is for" },
  allowedTools: { type: "list", placeholder: "GLOB,…", description: "The only tools that may be used" },
  disabledTools: { type: "list", placeholder: "GLOB,…", description: "Tools that may not be used" },
  force: { type: "bool", description: "Replace a server of that name" },
} as const satisfies OptionTable;

type Given = OptionValues<typeof options>;

export default defineCommand({
  usage: "<name> [-- command...]",
  description: `Add a server to mcpcmd's own config.
\${VAR} is stored as written and filled in when connecting. --timeout, --keep-alive, --protocol and --allow-http are stored too.`,
  options,
  examples: [
    "mcpcmd servers add files -- npx -y @modelcontextprotocol/server-filesystem .",
    "mcpcmd servers add weather --url https://example.com/mcp --header 'Authorization=Bearer ${TOKEN}'",
    "mcpcmd servers add hr --url https://example.com/mcp --client-id my-app --issuer https://login.example.com",
  ],
  globalFlags: [...printingFlags, "timeout", "keepAlive", "allowHttp", "protocol"],
  output: "{server}: the new definition.",
  async run({ operands: [name], options: given, commandLine }, context) {
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_.@-]*$/u.test(name)) {
      throw usageError(
        `"${name}" cannot be a server's name. Start with a letter or digit, then use those, "-", "_", "." and "@".`,
      );
    }
    const config = withoutUndefined({
      ...(given.url === undefined
        ? stdioConfig(given, commandLine, context)
        : httpConfig(given.url, given, commandLine, context)),
      description: given.description,
      allowedTools: readGlobs("--allowed-tools", given.allowedTools),
      disabledTools: readGlobs("--disabled-tools", given.disabledTools),
      startupTimeoutMs: timeoutMsOf(context.flags),
      toolTimeoutMs: timeoutMsOf(context.flags),
      protocolVersion: context.flags.protocol,
      keepAlive: context.flags.keepAlive,
    });
    const fault = findConfigProblem(config);
    if (fault) throw usageError(`The ${fault.key || "definition"} ${fault.message}`);
    const server = await addServer(name, config, { replace: given.force === true }, context.environment);
    const folder = config.cwd === undefined ? "" : ` It always starts in ${config.cwd}.`;
    return {
      data: { server },
      view: () => `Added ${name}.${folder} Try: mcpcmd tools list ${name} --pretty`,
    };
  },
});

function httpConfig(
  url: string,
  given: Given,
  commandLine: readonly string[],
  { flags: { allowHttp } }: Context,
): ServerConfig {
  refuseOptions(stdioOptions, given, "--url");
  if (commandLine.length > 0 || given.transport === "stdio")
    throw usageError("Give --url or a command, not both.");
  if (!url.includes("${")) requireSecureUrl(parseServerUrl(url), allowHttp === true);
  return {
    type: given.transport === "sse" ? "sse" : "http",
    url,
    headers: readHeaders(given.header),
    headerEnv: readPairs("--header-env", given.headerEnv, /^([\w-]+)=(\w+)$/),
    auth: authConfig(given),
    allowHttp,
  };
}

function authConfig(given: Given): Auth | undefined {
  const { auth: type = "oauth", clientId, clientSecret, privateKey, token, issuer, scope: scopes } = given;
  if (!Object.keys(authOptions).some((key) => key in given)) return undefined;
  if (issuer !== undefined && !/^(?:https?:\/\/|\$\{)/i.test(issuer))
    throw usageError("--issuer must start with https://.");
  const callbackPort = plainNumber(given.callbackPort);
  const fields = Object.entries({
    type,
    clientId,
    clientSecret,
    privateKey,
    token,
    issuer,
    scopes,
    callbackPort,
  });
  const auth = Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  const { success, output, issues } = v.safeParse(authSchema, auth);
  if (success) return output;
  const field = v.getDotPath(issues[0]) ?? "";
  const flag = flagOf(field.replace("scopes", "scope"), { type: "string" });
  if (!(field in auth)) throw usageError(`--auth ${type} needs ${flag}.`);
  throw usageError(
    issues[0].expected === "never" ? `${flag} does not go with --auth ${type}.` : `${flag} is out of range.`,
  );
}

function stdioConfig(
  given: Given,
  commandLine: readonly string[],
  { environment: { cwd } }: Context,
): ServerConfig {
  if (commandLine.length > 0 && (given.command !== undefined || given.arg)) {
    throw usageError('Give the command after "--" or with --command and --arg, not both.');
  }
  const [command, ...args] =
    given.command === undefined ? commandLine : [given.command, ...(given.arg ?? [])];
  if (!command) throw usageError('Give --url, or a command after "--".');
  refuseOptions(httpOptions, given, "a command");
  if (given.transport && given.transport !== "stdio")
    throw usageError(`--transport ${given.transport} needs --url.`);

  const env = readPairs("--env", given.env, /^([^=]+)=(.*)$/s);
  const folder = given.cwd ?? (pointsInto(cwd, { command, args, env }) ? cwd : undefined);
  return {
    command,
    args: args.length > 0 ? args : undefined,
    cwd: folder === undefined || folder.startsWith("${") ? folder : resolve(cwd, folder),
    env,
    envVars: given.envVar,
  };
}

function refuseOptions(unfit: OptionTable, given: Given, subject: string): void {
  for (const [key, option] of Object.entries(unfit)) {
    if (key in given) throw usageError(`${flagOf(key, option)} does not go with ${subject}.`);
  }
}

function usageError(message: string): McpcmdError {
  return new McpcmdError("USAGE_ERROR", message);
}
