import { type Environment, isSwitchedOn } from "../base/environment.ts";
import { toMcpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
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

/** Looks the server up and calls it. Where it can, the keep-alive process does both, as it has the code loaded. */
export async function callTool(app: App, toolCall: ToolCall, call: ToolCallOptions): Promise<JsonObject> {
  const result = canDelegate(app, toolCall) ? await delegate(app, toolCall, call) : undefined;
  return result ?? (await import("./connect-and-call.ts")).connectAndCall(app, toolCall, call);
}

function canDelegate({ environment, options }: App, { target, input }: ToolCall): boolean {
  const { variables, platform, tap, debug } = environment;
  const { session, keepAlive = isSwitchedOn(variables.MCPCMD_KEEP_ALIVE), sampling, configPaths } = options;
  const isPlainJson = typeof target === "string" && typeof input !== "function";
  // A `--config` path may be one of this process's pipes. A copy of Windows' variables tells cases apart.
  const needsThisProcess =
    tap || debug || sampling !== undefined || configPaths?.length || platform === "win32";
  return (session !== undefined || keepAlive) && isPlainJson && !needsThisProcess;
}

async function delegate(
  { environment, options }: App,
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
  // A question that cannot be answered ends the call.
  const onRequest: RequestHandler = async (_, request) => {
    try {
      return { result: { ...(await onInput?.(request as JsonObject & InputRequest, deadline.signal)) } };
    } catch (error) {
      deadline.abort(toMcpcmdError(error));
      return { result: { action: "cancel" } };
    }
  };
  const reply = await delegateCall(delegated, environment, {
    session: options.session,
    signal: deadline.signal,
    onProgress,
    onRequest,
    onAccepted: (server) => onServer(server as JsonObject & ServerSummary),
  }).finally(() => deadline.dispose());
  if (reply) redactor.add(reply.secrets);
  return reply?.result;
}
