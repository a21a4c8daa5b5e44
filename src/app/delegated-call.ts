import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { Redactor } from "../base/redaction/redactor.ts";
import { Deadline } from "../base/waiting.ts";
import type { InputAnswer } from "../client/connection.ts";
import { requireResult } from "../client/exchange.ts";
import type { SessionPool } from "../client/session-pool.ts";
import type { CallRunner } from "../daemon/client-handler.ts";
import { createApp } from "./app.ts";
import { connectAndCall } from "./connect-and-call.ts";
import { createSessionPool } from "./sessions.ts";
import type { DelegatedCall } from "./tool-call.ts";

const ELICITATION = "elicitation/create";

/**
 * Makes a command's call within the keep-alive process. It is declined, unsent, if it needs anything of the command's
 * own process, or if the lookup has something to say. The command then makes the call itself.
 */
export const runDelegatedCall: CallRunner = async (sent, command) => {
  const { environment: given, options, hasTimeout, ...toolCall } = sent as DelegatedCall;
  const deadline = Deadline.following(command.signal);
  const { signal } = deadline;
  let hasFoundServer = false;
  let isAccepted = false;
  let isDeclined = false;

  const decline = (): McpcmdError => {
    const reason = new McpcmdError("CANCELLED", "The keep-alive process cannot make this call.");
    isDeclined = !isAccepted;
    deadline.abort(reason);
    return reason;
  };
  const refuse = (): Promise<never> => Promise.reject(decline());
  const environment: Environment = {
    ...given,
    platform: process.platform,
    signal,
    notice: (text) => void (hasFoundServer ? command.notice(text) : decline()),
    ask: refuse,
    credentials: { get: refuse, set: refuse, delete: refuse },
  };

  let pool: SessionPool | undefined;
  try {
    const app = createApp(environment, options);
    pool = createSessionPool(await app.registry(), app.environment, options, {
      connectDirectly: refuse,
      async findDaemon(address, sessionEnvironment) {
        const client = signal.aborted ? undefined : command.connectToSelf(address, sessionEnvironment);
        hasFoundServer ||= client !== undefined;
        return client ?? refuse();
      },
    });
    const redactor = new Redactor();
    const result = await connectAndCall({ connect: pool.open.bind(pool) }, toolCall, {
      signal,
      redactor,
      timeoutMs: hasTimeout ? Number.POSITIVE_INFINITY : undefined,
      onProgress: command.onProgress,
      onInput: async (request) =>
        requireResult(ELICITATION, await command.onRequest(ELICITATION, { ...request })) as JsonObject &
          InputAnswer,
      onServer(server) {
        signal.throwIfAborted();
        isAccepted = true;
        command.onAccepted({ ...server });
      },
    });
    return { result, secrets: redactor.sources };
  } catch (error) {
    if (isDeclined || !hasFoundServer) return "declined";
    throw error;
  } finally {
    // The reply does not wait for a task to be cancelled.
    void pool?.close().finally(() => deadline.dispose());
  }
};
