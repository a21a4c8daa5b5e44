import { asObject, isObject, type JsonObject, toText } from "../../base/json.ts";
import { isModern, rpcCodes } from "../../client/connection.ts";
import { type ClientCall, rpcError } from "../responder.ts";
import { withServedTaskIds } from "./names.ts";
import type { Upstream } from "./upstream.ts";
import type { Upstreams } from "./upstreams.ts";

/** The tasks that a server runs for a client of its own era. With several servers, an ID has its server's prefix. */
export class Tasks {
  readonly #upstreams: Upstreams;

  constructor(upstreams: Upstreams) {
    this.#upstreams = upstreams;
  }

  /** The result of a tool's call, which may be a task. */
  adopt(result: JsonObject, upstream: Upstream, call: ClientCall): JsonObject {
    if (result.resultType === "task") return withServedTaskIds(result, upstream.prefix);
    if (call.isModern || !isObject(result.task)) return result;
    const served = withServedTaskIds(result, upstream.prefix);
    this.#upstreams.callers.tasks.add(asObject(served.task).taskId, call.client);
    return served;
  }

  async relay(method: string, params: JsonObject, call: ClientCall): Promise<JsonObject> {
    const { upstream, rest: taskId } = this.#upstreams.split(toText(params.taskId));
    const { info } = await upstream.session(call.signal);
    // A modern client has no session, and holds a task by its ID.
    const isOwn = call.isModern || this.#upstreams.callers.tasks.ownerOf(params.taskId) === call.client;
    if (!isOwn || isModern(info) !== call.isModern)
      throw rpcError(rpcCodes.invalidParams, `There is no task ${toText(params.taskId)}.`);
    return withServedTaskIds(await upstream.relay(method, { ...params, taskId }, call), upstream.prefix);
  }

  /** Those of the client's tasks that their servers still know. */
  async list(call: ClientCall): Promise<JsonObject[]> {
    const ids = this.#upstreams.callers.tasks.tasksOf(call.client);
    const states = await Promise.allSettled(
      ids.map((taskId) => this.relay("tasks/get", { taskId }, { ...call })),
    );
    return states.flatMap((state) => (state.status === "fulfilled" ? [state.value] : []));
  }
}
