/** What changes in a request, a result or an error as it passes between a client and a server. */
import type { Call } from "../../actions/action.ts";
import type { McpcmdError } from "../../base/errors.ts";
import { asObject, type JsonObject } from "../../base/json.ts";
import { type InputAnswer, TASKS_EXTENSION } from "../../client/connection.ts";
import { ELICITATION } from "../../client/exchange.ts";
import type { ClientCall } from "../responder.ts";

const SERVER_ERROR_PREFIX = /^Server .*? answered with error -?\d+: /;

/** A client's request as a call of ours: its progress and its questions go to that client. */
export function toCall(
  params: JsonObject,
  { signal, notify, ask }: Pick<ClientCall, "signal" | "notify" | "ask">,
): Call {
  const { progressToken } = asObject(params._meta);
  return {
    signal,
    onProgress:
      progressToken === undefined
        ? undefined
        : (progress) => notify("notifications/progress", { ...progress, progressToken }),
    onRequest: ask,
    async onInput(request) {
      const response = await ask(ELICITATION, { ...request });
      return "result" in response ? (response.result as unknown as InputAnswer) : { action: "cancel" };
    },
  };
}

/** A modern server learns of its client in each request. It is asked for a task by capability, and not by `task`. */
export function toModernParams({ task: _, ...params }: JsonObject, call: ClientCall): JsonObject {
  const { tasks: __, ...capabilities } = call.capabilities;
  const _meta = {
    ...asObject(params._meta),
    // The gateway follows a task for an older client.
    "io.modelcontextprotocol/clientCapabilities": call.isModern
      ? capabilities
      : { ...capabilities, extensions: { ...asObject(capabilities.extensions), [TASKS_EXTENSION]: {} } },
    "io.modelcontextprotocol/logLevel": call.logLevel,
  };
  return { ...params, _meta };
}

/** An older server knows nothing of a modern client's rounds of input. */
export function toOlderParams(params: JsonObject, call: ClientCall): JsonObject {
  return call.isModern ? { ...params, inputResponses: undefined, requestState: undefined } : params;
}

/** A server's own error, as the server put it. */
export function asServerPutIt(error: McpcmdError): McpcmdError {
  const { rpc, request } = error.details;
  if (!rpc) return error;
  const data = rpc.data ?? (request && { elicitations: [request] });
  return error.with({ message: error.message.replace(SERVER_ERROR_PREFIX, ""), rpc: { ...rpc, data } });
}
