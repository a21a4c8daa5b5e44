import { resolve } from "node:path";
import type { App } from "../../app/app.ts";
import { McpcmdError } from "../../base/errors.ts";
import type { OptionTable } from "../../formats/options.ts";
import { type HttpOptions, readHttpOptions, TOKEN_VARIABLE } from "../../serve/clients/http-options.ts";
import type { ActionTool } from "../../serve/gateway/action-tools.ts";
import { Gateway, type GatewayOptions } from "../../serve/gateway/gateway.ts";
import { createGatewayApp } from "../../serve/gateway/gateway-app.ts";
import { requireDistinct, selectAll, selectNamed } from "../../serve/gateway/selection.ts";
import type { Responder } from "../../serve/responder.ts";
import { type Context, defineCommand, type Invocation } from "../command.ts";
import { toTargets } from "../connect.ts";
import { readGlobs } from "../flag-values.ts";
import { lookupFlags, timeoutMsOf } from "../global-flags.ts";
import { reservedNames } from "../reserved-names.ts";

const options = {
  all: { type: "bool", description: "Serve every approved server" },
  commands: { type: "list", placeholder: "NAMESPACE", description: "Serve an extension's commands as tools" },
  pipeline: { type: "list", placeholder: "FILE|NAME", description: "Serve a pipeline as a tool" },
  allow: { type: "list", placeholder: "GLOB,…", description: "Serve only the tools that match" },
  deny: { type: "list", placeholder: "GLOB,…", description: "Hide and refuse the tools that match" },
  search: { type: "bool", description: "List four tools that find and call all the others" },
  replay: { type: "string", placeholder: "TRACE", description: "Answer from a trace, and start no server" },
  http: {
    type: "string",
    placeholder: "[HOST:]PORT",
    description: "Serve Streamable HTTP at /mcp, not stdio",
  },
  allowHost: { type: "list", placeholder: "NAME", description: "Also accept this name in Host and Origin" },
  noAuth: { type: "bool", description: "Ask for no token (loopback only)" },
} as const satisfies OptionTable;

const REPLAY_OPTIONS = ["replay", "http", "noAuth", "allowHost"];

export default defineCommand({
  usage: "[server...] [-- command...]",
  description: `Serve servers, declared commands and pipelines to any host, as one MCP server.
One server keeps its own names. With several, tools and prompts are named server__name. Over HTTP, a client must send the bearer token in ${TOKEN_VARIABLE}, or else the fresh one that is printed on stderr.`,
  options,
  examples: [
    "mcpcmd serve linear",
    "mcpcmd serve - --http 8080 -- node server.mjs",
    "mcpcmd serve github db --read-only --deny 'delete_*' --keep-alive",
    "mcpcmd serve --all --search",
    "mcpcmd serve --commands orders --pipeline nightly.yaml",
    "mcpcmd serve --replay trace.jsonl",
  ],
  globalFlags: [
    ...lookupFlags,
    "timeout",
    "keepAlive",
    "session",
    "readOnly",
    "locked",
    "allowHttp",
    "trace",
    "logLevel",
    "root",
    "sampling",
  ],
  output: "MCP messages on stdout or, with --http, nothing.",

  async run(invocation, context) {
    // Stdout is the client's, so a failure adds no envelope to it.
    context.report.isBare = true;
    const http = httpOptionsOf(invocation, context);
    const { replay, all, search } = invocation.options;
    if (replay !== undefined)
      return void (await serve(await createReplay(replay, invocation, context), http, context));
    const allow = readGlobs("--allow", invocation.options.allow);
    const deny = readGlobs("--deny", invocation.options.deny);
    const app = createGatewayApp(context.app, { all, deny, timeoutMs: timeoutMsOf(context.flags) });
    // The command's own application ends last, and waits for this one's servers.
    context.onEnd(() => context.app.defer(app.close()));
    const served = await selectServed(invocation, app, context, http);
    await serve(new Gateway({ ...served, allow, deny, search }, app), http, context);
    return undefined;
  },
});

type ServeInvocation = Invocation<typeof options>;

function httpOptionsOf({ options }: ServeInvocation, { environment }: Context): HttpOptions | undefined {
  const { http, noAuth, allowHost: allowedHosts } = options;
  if (http !== undefined) return readHttpOptions(http, { noAuth, allowedHosts }, environment.variables);
  if (noAuth || allowedHosts)
    throw new McpcmdError("USAGE_ERROR", "--no-auth and --allow-host go with --http.");
  return undefined;
}

async function createReplay(
  path: string,
  invocation: ServeInvocation,
  { environment, flags }: Context,
): Promise<Responder> {
  const others = Object.keys(invocation.given).filter((key) => !REPLAY_OPTIONS.includes(key));
  const [server, ...more] = invocation.operands as readonly string[];
  const isForLiveServer = flags.readOnly || flags.locked || flags.logLevel || flags.root || flags.sampling;
  if (others.length + more.length + invocation.commandLine.length > 0 || isForLiveServer)
    throw new McpcmdError(
      "USAGE_ERROR",
      "--replay serves one server as it was recorded. It takes only that server's name, --trace and the flags for HTTP.",
    );
  const { inputLines } = await import("../input/lines.ts");
  const { readRecording } = await import("../../serve/replay/read-trace.ts");
  const { Replay } = await import("../../serve/replay/replay.ts");
  // Stdin is the client's, so "-" is a file's name here.
  const lines = inputLines(resolve(environment.cwd, path), environment);
  return new Replay(await readRecording(path, lines, server));
}

async function selectServed(
  invocation: ServeInvocation,
  app: App,
  context: Context,
  http?: HttpOptions,
): Promise<Pick<GatewayOptions, "servers" | "actions">> {
  const { operands, commandLine } = invocation;
  const { all } = invocation.options;
  const names: readonly string[] = operands;
  if (all && names.length > 0)
    throw new McpcmdError("USAGE_ERROR", "Name servers or pass --all, but not both.");
  const targets = toTargets(names, commandLine, app.environment);
  const servers = all ? await selectAll(app, http?.port) : await selectNamed(targets, app);
  const actions = await loadActions(invocation, app, context);
  if (!all && servers.length + actions.length === 0) {
    throw new McpcmdError("USAGE_ERROR", "Name a server, or pass --all, --commands or --pipeline.");
  }
  requireDistinct(servers.map(({ prefix }) => prefix));
  requireDistinct(actions.map(({ name }) => name));
  // Without its lock file, the gateway would only seem to have no tools.
  if (app.options.locked) (await import("../../tools/lock/lock-file.ts")).LockFile.read(app.environment);
  return { servers, actions };
}

async function loadActions({ options }: ServeInvocation, app: App, context: Context): Promise<ActionTool[]> {
  const { commands = [], pipeline = [] } = options;
  if (commands.length + pipeline.length === 0) return [];
  const { commandTools, pipelineTool } = await import("../../serve/gateway/action-tools.ts");
  const reserved = reservedNames(context.commands.builtins);
  const declared = await Promise.all([...new Set(commands)].map((name) => commandTools(name, reserved, app)));
  return [...declared.flat(), ...[...new Set(pipeline)].map((reference) => pipelineTool(reference, app))];
}

async function serve(responder: Responder, http: HttpOptions | undefined, context: Context): Promise<void> {
  const { signal, notice, variables, tap } = context.environment;
  try {
    if (!http) {
      const { serveOverStdio } = await import("../../serve/clients/stdio.ts");
      const write = (text: string): Promise<void> => context.stdout.emitExactly(text);
      return await serveOverStdio(responder, { input: Bun.stdin.stream(), write, tap }, signal);
    }
    const onListening = (url: string): void => {
      const isFresh = http.token !== undefined && !variables[TOKEN_VARIABLE]?.trim();
      notice(`Serving at ${url}${isFresh ? `\nAuthorization: Bearer ${http.token}` : ""}`);
    };
    const { serveOverHttp } = await import("../../serve/clients/http.ts");
    await serveOverHttp(responder, { ...http, onListening, tap }, signal);
  } catch (error) {
    // A signal is how a gateway is meant to end.
    if (!signal.aborted) throw error;
  }
}
