import type { ActionRuntime, Call } from "../actions/action.ts";
import { argumentsOf, type Input } from "../actions/input.ts";
import { toolAction } from "../actions/tool.ts";
import type { JsonObject } from "../base/json.ts";
import type { Redactor } from "../base/redaction/redactor.ts";
import type { Session } from "../client/session.ts";
import { type Server, type ServerSummary, summarize } from "../registry/server.ts";

/** A command's one call of a tool. */
export interface ToolCall {
  target: string | Server;
  tool: string;
  input: Input;
  unchecked?: boolean;
  detach?: boolean;
}

export interface ToolCallOptions extends Call {
  onServer(server: ServerSummary): void;
  /** Learns the server's secrets with the result, for a message that quotes it. */
  redactor: Redactor;
  /** The last chance to throw, once the guards have let the call pass. */
  beforeCall?(session: Session): Promise<void>;
}

/** Makes a command's call from this process, be that the command's own or the keep-alive process. */
export async function connectAndCall(
  runtime: Pick<ActionRuntime, "connect">,
  { target, tool, input, unchecked, detach }: ToolCall,
  { onServer, redactor, beforeCall, ...call }: ToolCallOptions,
): Promise<JsonObject> {
  // A detached task may end with the server's process or session.
  const session = await runtime.connect(target, "call", { ...call, prefersKeepAlive: detach });
  onServer(summarize(session.server));
  const action = await toolAction(session, tool, call, { unchecked });
  await beforeCall?.(session);
  const result = await action.run(await argumentsOf(input, action, call), { ...call, detach });
  redactor.add(session.redactor.sources);
  return result;
}
