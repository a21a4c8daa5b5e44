import { existsSync, statSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { asObject, type JsonObject } from "../base/json.ts";
import { Redactor } from "../base/redaction/redactor.ts";
import { Deadline, untilAborted } from "../base/waiting.ts";
import { type InputAnswer, isModern, TASKS_EXTENSION } from "../client/connection.ts";
import { ELICITATION, requireResult } from "../client/exchange.ts";
import type { CallOptions } from "../client/options.ts";
import type { Session } from "../client/session.ts";
import { asksForTask } from "../client/tool-calls.ts";
import type { CallRunner } from "../daemon/client-handler.ts";
import { createApp } from "./app.ts";
import { connectAndCall, type ToolCall } from "./connect-and-call.ts";
import { createSessionPool } from "./sessions.ts";
import type { DelegatedCall, DelegatedQuestion } from "./tool-call.ts";

/**
 * Makes a command's call within the keep-alive process, on a connection that is open already. It is declined, unsent,
 * if it needs anything of the command's own process, or if the lookup has something to say. The command then makes
 * the call itself.
 */
export const runDelegatedCall: CallRunner = async (sent, command) => {
  const { environment: given, options, hasTimeout, ...toolCall } = sent as DelegatedCall;
  const deadline = Deadline.following(command.signal);
  const { signal } = deadline;
  const call = { signal, timeoutMs: hasTimeout ? Number.POSITIVE_INFINITY : undefined };
  let isAccepted = false;
  let isDeclined = false;
  /** Set once the call may have been sent. It can no longer be declined then. */
  let calledSession: Session | undefined;

  const decline = (): McpcmdError => {
    const reason = new McpcmdError("CONNECTION_LOST", "The keep-alive process cannot go on with this call.");
    isDeclined = !calledSession;
    // An error alone would not do, since the lookup passes over some.
    if (isDeclined) deadline.abort(reason);
    return reason;
  };
  const refuse = (): Promise<never> => Promise.reject(decline());
  const environment: Environment = {
    ...given,
    platform: process.platform,
    signal,
    notice: (text) => void (calledSession ? command.notice(text) : decline()),
    beforeRead(path, exists = existsSync(path)) {
      if (!isSharedFile(path, exists)) throw decline();
    },
    ask: refuse,
    credentials: { get: refuse, set: refuse, delete: refuse },
  };

  const app = createApp(environment, options);
  const pool = createSessionPool(await app.registry(), app.environment, options, {
    connectDirectly: refuse,
    async findDaemon(address, lease) {
      signal.throwIfAborted();
      const client = command.accept(address, lease);
      if (!client) throw decline();
      isAccepted = true;
      return client;
    },
  });
  const redactor = new Redactor();
  try {
    const result = await connectAndCall({ connect: pool.open.bind(pool) }, toolCall, {
      ...call,
      redactor,
      onProgress: command.onProgress,
      onServer: (server) => command.onServer({ ...server }),
      async beforeCall(session) {
        // A task outlives the keep-alive process and its connection, so the command must be the one to follow it.
        if (await mayBecomeTask(session, toolCall, call)) decline();
        signal.throwIfAborted();
        calledSession = session;
      },
      async onInput(request, asking) {
        const question: DelegatedQuestion = { request, secrets: calledSession?.redactor.sources };
        const response = await untilAborted(command.onRequest(ELICITATION, question), asking);
        return requireResult(ELICITATION, response) as JsonObject & InputAnswer;
      },
    });
    return { result, secrets: redactor.sources };
  } catch (error) {
    if (isDeclined || !isAccepted) return "declined";
    throw error;
  } finally {
    await pool.close();
    deadline.dispose();
  }
};

/** Whether this process reads there what the command would. A pipe could also block it, or be emptied by it. */
function isSharedFile(path: string, exists: boolean): boolean {
  return !/^\/(?:dev|proc)\//.test(path) && (!exists || statSync(path).isFile());
}

async function mayBecomeTask(
  session: Session,
  { tool, unchecked }: ToolCall,
  call: CallOptions,
): Promise<boolean> {
  const { extensions, tasks } = session.info.capabilities;
  if (isModern(session.info)) return TASKS_EXTENSION in asObject(extensions);
  // Most servers have no tasks, which spares looking the tool up again.
  if (tasks === undefined) return false;
  return asksForTask(session.info, await session.getCallableTool(tool, { ...call, unchecked }), false);
}
