import { type Environment, isSwitchedOn } from "../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { Redactor, type SecretSources } from "../base/redaction/redactor.ts";
import { Deadline } from "../base/waiting.ts";
import type { InputRequest, RequestHandler } from "../client/connection.ts";
import type { ServerSummary } from "../registry/server.ts";
import type { App } from "./app.ts";
import type { ToolCall, ToolCallOptions } from "./connect-and-call.ts";
import type { AppOptions } from "./options.ts";

/** A call, with all that the keep-alive process needs to make it as the command would. It is plain JSON. */
export interface DelegatedCall extends ToolCall {
  environment: Pick<Environment, "variables" | "cwd" | "home" | "stateDir" | "self">;
  options: AppOptions;
  /** The command keeps the time, in place of the server's own limits. */
  hasTimeout: boolean;
}

/** A server's question for the command, with the secrets that an error must not quote from it. */
export interface DelegatedQuestion extends JsonObject {
  request: InputRequest;
  secrets?: SecretSources;
}

/** A daemon may decline, and larger arguments cost more to send twice than delegating saves. */
const MOST_INPUT_CHARACTERS = 100_000;

/** Looks the server up and calls it. Where it can, the keep-alive process does both, as it has the code loaded. */
export async function callTool(app: App, toolCall: ToolCall, call: ToolCallOptions): Promise<JsonObject> {
  const result = canDelegate(app, toolCall) ? await delegate(app, toolCall, call) : undefined;
  return result ?? (await import("./connect-and-call.ts")).connectAndCall(app, toolCall, call);
}

function canDelegate({ environment, options }: App, { target, input }: ToolCall): boolean {
  const { variables, platform, tap, debug } = environment;
  const { session, keepAlive = isSwitchedOn(variables.MCPCMD_KEEP_ALIVE), sampling, logLevel } = options;
  const isPlainJson = typeof target === "string" && typeof input !== "function";
  // Windows ignores the case of variables' names, which a copy of them does not.
  const needsThisProcess = tap || debug || logLevel || sampling !== undefined || platform === "win32";
  const isKept = session !== undefined || keepAlive;
  return isKept && isPlainJson && !needsThisProcess && roughSize(input) <= MOST_INPUT_CHARACTERS;
}

/** About as many characters as the value's JSON has. The count stops once it is past the limit. */
function roughSize(value: unknown): number {
  if (typeof value !== "object" || value === null) return String(value).length;
  let size = 1;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    size += roughSize(child) + 1;
    if (size > MOST_INPUT_CHARACTERS) break;
  }
  return size;
}

async function delegate(
  { environment, options, defer }: App,
  toolCall: ToolCall,
  { signal, timeoutMs, onProgress, onInput, onServer, redactor }: ToolCallOptions,
): Promise<JsonObject | undefined> {
  const { delegateCall } = await import("../daemon/delegate.ts");
  const { variables, cwd, home, stateDir, self } = environment;
  const delegated: DelegatedCall = {
    ...toolCall,
    environment: { variables, cwd, home, stateDir, self },
    options,
    hasTimeout: timeoutMs !== undefined,
  };
  const deadline = Deadline.following(signal);
  let hasAsked = false;
  // A question that cannot be answered ends the call.
  const onRequest: RequestHandler = async (_, question) => {
    const { request, secrets } = question as DelegatedQuestion;
    hasAsked = true;
    try {
      return { result: { ...(await onInput?.(request, deadline.signal)) } };
    } catch (error) {
      deadline.abort(new Redactor(secrets).error(toMcpcmdError(error)));
      return { result: { action: "cancel" } };
    }
  };
  const reply = await delegateCall(delegated, environment, {
    session: options.session,
    signal: deadline.signal,
    onProgress,
    onRequest,
    onServer: (server) => onServer(server as JsonObject & ServerSummary),
    defer,
  }).finally(() => {
    // A question may still be on the terminal.
    if (hasAsked) deadline.abort(new McpcmdError("CANCELLED", "The call has ended."));
    deadline.dispose();
  });
  if (reply) redactor.add(reply.secrets);
  return reply?.result;
}
