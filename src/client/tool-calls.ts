import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import { asObject, isObject, type JsonObject } from "../base/json.ts";
import type { Redactor } from "../base/redaction/redactor.ts";
import { findOutputProblem } from "../tools/output-schema.ts";
import { isToolError, textOf } from "../tools/results.ts";
import type { ListedTool } from "../tools/tool.ts";
import { isModern, rpcCodes, type ServerInfo } from "./connection.ts";
import type { Exchange } from "./exchange.ts";
import type { Task } from "./tasks.ts";

const ERROR_TEXT_CHARACTERS = 4000;

/** Sends one session's tool calls, follows those that become tasks, and checks their results. */
export class ToolCalls {
  readonly #redactor: Redactor;
  readonly #notice: (message: string) => void;
  readonly #tasks = new Set<Task>();

  constructor(redactor: Redactor, notice: (message: string) => void) {
    this.#redactor = redactor;
    this.#notice = notice;
  }

  /** With `detach`, a call that becomes a task gives that task in place of its result. */
  async send(
    exchange: Exchange,
    info: ServerInfo,
    tool: ListedTool,
    args: JsonObject,
    detach = false,
  ): Promise<JsonObject> {
    const params = { name: tool.name, arguments: args, ...(asksForTask(info, tool, detach) && { task: {} }) };
    const answer = await this.request(exchange, info, tool, params, detach);
    const handle = detach && findTask(params, answer);
    if (handle) return (await import("./tasks.ts")).describeTask(handle);
    if (detach) this.#notice(`${tool.name} did not run as a task, so this is its result.`);
    return this.#check(tool, answer);
  }

  /** Sends any parameters, and checks no result. A task is followed to its end, unless the caller wants it. */
  async request(
    exchange: Exchange,
    info: ServerInfo,
    tool: ListedTool,
    given: JsonObject,
    returnsTasks = false,
  ): Promise<JsonObject> {
    refuseSecondName(given);
    const params = asksForTask(info, tool, false) ? { task: {}, ...given } : given;
    const answer = await exchange.send("tools/call", params, { inputSchema: tool.inputSchema });
    const handle = findTask(params, answer);
    if (!handle || returnsTasks) return answer;
    const task = await this.task(exchange, handle.taskId, handle === answer);
    this.#tasks.add(task);
    return task.follow().finally(() => {
      task.stop().then(() => this.#tasks.delete(task));
    });
  }

  async task(exchange: Exchange, id: unknown, isModern: boolean): Promise<Task> {
    const { Task } = await import("./tasks.ts");
    return new Task(exchange, id, isModern, (message) => this.#notice(this.#redactor.message(message)));
  }

  /** `subject` names the tool or the task whose result it is. */
  refuseToolError(subject: string, result: JsonObject): JsonObject {
    if (!isToolError(result)) return result;
    // Cutting first could leave part of a secret.
    const text = this.#redactor.data(textOf(result)).slice(0, ERROR_TEXT_CHARACTERS);
    throw new McpcmdError("TOOL_ERROR", `${subject} failed${text ? `: ${text}` : "."}`, {}, result);
  }

  /** A task would outlive the connection, with no one left to collect its result. */
  async cancelTasks(): Promise<void> {
    await Promise.all([...this.#tasks].map((task) => task.stop()));
  }

  async #check(tool: ListedTool, answer: JsonObject): Promise<JsonObject> {
    // Servers from before protocol 2024-11-05 wrap their result.
    const wrapped = asObject(answer.toolResult);
    const result = answer.content === undefined && wrapped.content ? wrapped : answer;
    this.refuseToolError(`Tool ${tool.name}`, result);
    const problem = await findOutputProblem(tool, result);
    if (problem)
      this.#notice(`The result of ${tool.name} breaks its output schema: ${this.#redactor.message(problem)}`);
    return result;
  }
}

/** Go's JSON decoder ignores case, so such a server would run another tool than the guards have checked. */
function refuseSecondName(params: JsonObject): void {
  const key = Object.keys(params).find((each) => each !== "name" && each.toLowerCase() === "name");
  if (key)
    throw new McpcmdError("POLICY_DENIED", `A call cannot have "${key}" beside "name". Nothing was sent.`);
}

/** Under protocol 2025-11-25 the client must ask for a task. Since then, the server decides. */
export function asksForTask(info: ServerInfo, tool: ListedTool, detach: boolean): boolean {
  const { taskSupport } = asObject(tool.execution);
  const wantsTask = taskSupport === "required" || (detach && taskSupport === "optional");
  return wantsTask && info.capabilities.tasks !== undefined;
}

/** Since 2026-07-28 the result is the task itself; before, it held the task. */
function findTask(params: JsonObject, answer: JsonObject): JsonObject | undefined {
  if (answer.resultType === "task") return answer;
  return params.task !== undefined && isObject(answer.task) ? answer.task : undefined;
}

/**
 * Whether the server refused a call, without running it, because the tool's `Mcp-Param` headers have changed
 * since it was listed. Before 2026-07-28 a server was free to use this error code for anything.
 */
export function isHeaderMismatch(error: unknown, info: ServerInfo): boolean {
  const { rpc, taskId, outcome } = toMcpcmdError(error).details;
  return rpc?.code === rpcCodes.headerMismatch && isModern(info) && !taskId && !outcome;
}
