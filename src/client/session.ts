import { migrateIfNeeded } from "../auth/migration.ts";
import type { Environment } from "../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import { asArray, type JsonObject, toText, withPlainNumbers } from "../base/json.ts";
import type { LogLevel } from "../base/log-levels.ts";
import type { Redactor } from "../base/redaction/redactor.ts";
import { remediation } from "../base/shell.ts";
import { unknownName } from "../base/suggest.ts";
import { withTimeout } from "../base/waiting.ts";
import type { Endpoint } from "../registry/endpoint.ts";
import { isAdHoc, type Server } from "../registry/server.ts";
import { type ArgumentOptions, prepareArguments } from "../tools/arguments.ts";
import { requireJsonArguments } from "../tools/json-arguments.ts";
import { isReadOnly, type ListedTool } from "../tools/tool.ts";
import {
  type Connection,
  isListMethod,
  isModern,
  type ListMethod,
  lists,
  rpcCodes,
  type ServerInfo,
  type ServerNotification,
  TOOLS_CHANGED,
  type WatchOptions,
} from "./connection.ts";
import { connectDirectly } from "./direct.ts";
import { Exchange, type ExchangeOptions, withCapabilityAdvice } from "./exchange.ts";
import { Guards } from "./guards.ts";
import { addOffers, offeredCapabilities, offerResponder } from "./offers.ts";
import type { CallOptions, RawRequestOptions, SessionOptions } from "./options.ts";
import type { CallToolResult, GetPromptResult, ReadResourceResult, Tool } from "./protocol-types.ts";
import { logListener } from "./server-log.ts";
import type { Task } from "./tasks.ts";
import { isHeaderMismatch, ToolCalls } from "./tool-calls.ts";
import { type ListRequest, ToolList } from "./tool-list.ts";

const CONNECT_MS = 30_000;
const SET_LEVEL_MS = 5000;

/** A server, and all that was settled about it before connecting. */
interface Setup {
  server: Server;
  endpoint: Endpoint;
  environment: Environment;
  options: SessionOptions;
}

/**
 * A conversation with one server. Every command, batch line and pipeline step reaches a server through it.
 *
 * @example
 * const session: Session = await connect("demo");
 * await session.callTool("add", { a: 2, b: 3 }).finally(() => session.close());
 */
export class Session {
  readonly server: Server;
  readonly #connection: Connection;
  readonly #setup: Setup;
  readonly #guards: Guards;
  readonly #calls: ToolCalls;
  readonly #tools: ToolList;
  readonly #respond: NonNullable<ExchangeOptions["onRequest"]>;
  #exchangesUnderWay = 0;
  readonly #listeners = new Set<(notification: ServerNotification) => void>();

  private constructor(connection: Connection, setup: Setup) {
    const { server, endpoint, environment, options } = setup;
    this.server = server;
    this.#connection = connection;
    this.#setup = setup;
    this.#guards = new Guards(server, endpoint.redactor, environment, options);
    this.#calls = new ToolCalls(endpoint.redactor, environment.notice);
    this.#tools = new ToolList(connection, server);
    this.#respond = offerResponder(endpoint, options, environment);
    connection.onNotification = (notification) => {
      if (notification.method === TOOLS_CHANGED) this.#tools.forget();
      for (const listener of this.#listeners) listener(notification);
    };
  }

  /** `call` limits the connecting. `resolved` is the server's endpoint, if the caller has it already. */
  static async open(
    server: Server,
    environment: Environment,
    options: SessionOptions = {},
    call: CallOptions = {},
    resolved?: Endpoint,
  ): Promise<Session> {
    const endpoint = resolved ?? (await server.resolve());
    await applyOptions(endpoint, options, environment);
    const debug =
      environment.debug && ((line: string) => environment.debug?.(endpoint.redactor.message(line)));
    const setup = { server, endpoint, environment: { ...environment, debug }, options };
    const connect = options.connectorFor?.(server, call) ?? connectDirectly;
    const limits = {
      signal: call.signal ?? environment.signal,
      timeoutMs: call.timeoutMs ?? options.timeoutMs ?? server.config.startupTimeoutMs ?? CONNECT_MS,
    };
    try {
      const connection = await withTimeout(limits, `Server ${server.name} did not connect`, ({ signal }) =>
        connect(endpoint, setup.environment, signal),
      );
      const session = new Session(connection, setup);
      if (options.logLevel) await session.#followLog(options.logLevel, call);
      return session;
    } catch (thrown) {
      const error = await errorForCaller(thrown, setup);
      if (error.code !== "TIMEOUT") throw error;
      const { fetchesTokens } = await import("../auth/identity.ts");
      throw fetchesTokens(endpoint, environment) ? error.with({ signingIn: true }) : error;
    }
  }

  get info(): ServerInfo {
    return this.#connection.info;
  }

  /** Knows the secrets that this server was configured with, has inherited or has been issued. */
  get redactor(): Redactor {
    return this.#setup.endpoint.redactor;
  }

  /** The working folder of a server that is a program. */
  get cwd(): string | undefined {
    const { endpoint } = this.#setup;
    return endpoint.transport === "stdio" ? endpoint.cwd : undefined;
  }

  /** The client capabilities whose requests the session answers itself, ahead of a call's `onRequest`. */
  get offered(): JsonObject {
    return offeredCapabilities(this.#setup.endpoint, this.#setup.options);
  }

  /** Why the connection is gone, once it is. */
  get failure(): McpcmdError | undefined {
    return this.#connection.failure;
  }

  get isIdle(): boolean {
    return this.#exchangesUnderWay === 0;
  }

  /** How long the server said that its last list of tools would hold. */
  get toolsTtlMs(): number | undefined {
    return this.#tools.ttlMs;
  }

  /** All pages of a list. A server without that kind of thing has an empty one. */
  async list(method: ListMethod, call: CallOptions = {}): Promise<JsonObject[]> {
    return asArray((await this.#requestList(method, call))[lists[method].key]) as JsonObject[];
  }

  /** The tools that the server's definition permits. They are fetched again once they may have changed. */
  async listTools(call: CallOptions = {}): Promise<Tool[]> {
    return [...(await this.#tools.all(this.#listRequest(call))).values()].flat() as Tool[];
  }

  /** As `listTools`, but fit for a file: any credential that they quote is hidden. */
  async listToolsWithoutSecrets(call: CallOptions = {}): Promise<ListedTool[]> {
    const { redactTool } = await import("../tools/secrets.ts");
    return (await this.listTools(call)).map((tool) => redactTool(tool, this.redactor));
  }

  async getTool(name: string, call: CallOptions = {}): Promise<Tool> {
    const [tool] = await this.#toolsNamed(name, call);
    if (tool) return tool as Tool;
    throw await this.#toolNotFound(name, call);
  }

  /** As `getTool`, but refuses what `callTool` would refuse, before any arguments are made for it. */
  async getCallableTool(name: string, call: CallOptions & ArgumentOptions = {}): Promise<ListedTool> {
    this.#guards.refuseInMockMode("call a tool");
    const mayBeUnlisted = call.unchecked && !this.#guards.areActive;
    const listed = await this.#toolsNamed(name, call, !mayBeUnlisted).catch((error: unknown) => {
      if (mayBeUnlisted && toMcpcmdError(error).details.rpc) return [];
      throw error;
    });
    await this.#guards.check(name, listed, call.lockFolder);
    // Of two tools with one name, the one that may write must be assumed.
    const tool = listed.find((each) => !isReadOnly(each)) ?? listed[0];
    if (!tool && !mayBeUnlisted) throw await this.#toolNotFound(name, call);
    return tool ?? { name, inputSchema: { type: "object" } };
  }

  /** The result as the server sent it. `isError` rejects with `TOOL_ERROR`, which holds the result as `data`. */
  async callTool(
    name: string,
    args: JsonObject = {},
    call: CallOptions & ArgumentOptions = {},
  ): Promise<CallToolResult> {
    requireJsonArguments(args);
    if (call.detach && this.server.transport === "stdio" && !this.#connection.isKept) {
      const message = `Without keep-alive, ${this.server.name} ends with this command, and so would a detached task.`;
      throw new McpcmdError("USAGE_ERROR", message);
    }
    return this.#call(name, call, (tool) => {
      const prepared = prepareArguments(args, tool.inputSchema, call);
      return (exchange) => this.#calls.send(exchange, this.info, tool, prepared, call.detach);
    });
  }

  /** Sends any request as it is, and gives the result, `isError` or not, or one page of a list. A `tools/call` still passes the guards. */
  request<Result = JsonObject>(
    method: string,
    params: JsonObject = {},
    call: CallOptions & RawRequestOptions = {},
  ): Promise<Result> {
    if (method !== "tools/call") {
      this.#guards.checkMethod(method);
      const singlePage = isListMethod(method);
      return this.#exchange(method, call, (exchange) => exchange.send(method, params, { singlePage }));
    }
    const name = toText(params.name);
    return this.#call(
      name,
      call,
      (tool) => (exchange) =>
        this.#calls.request(exchange, this.info, tool, { ...params, name }, call.returnsTasks),
    );
  }

  getTask(id: string, call: CallOptions = {}): Promise<JsonObject> {
    return this.#withTask(id, call, (task) => task.get());
  }

  /** The task's result, as `callTool` gives it. The task is left running if the wait ends first. */
  waitForTask(id: string, call: CallOptions = {}): Promise<CallToolResult> {
    return this.#withTask(id, call, async (task) =>
      this.#calls.refuseToolError(`Task ${id}`, await task.follow()),
    );
  }

  async cancelTask(id: string, call: CallOptions = {}): Promise<JsonObject> {
    this.#guards.refuseInMockMode("cancel a task");
    this.#guards.checkMethod("tasks/cancel");
    return this.#withTask(id, call, (task) => task.cancel());
  }

  readResource(uri: string, call: CallOptions = {}): Promise<ReadResourceResult> {
    return this.request("resources/read", { uri }, call);
  }

  /** Follows a resource until the signal aborts or the server is gone for good, and rejects with which. */
  async watchResource(
    uri: string,
    options: Omit<WatchOptions, "signal"> & { signal?: AbortSignal },
  ): Promise<never> {
    const { watchResource } = await import("./watch.ts");
    const { server, environment } = this.#setup;
    const { signal = environment.signal } = options;
    const watched = {
      server,
      connection: this.#connection,
      connect: (signal: AbortSignal) => this.#connectAgain(signal),
      notice: (message: string) => environment.notice(this.redactor.message(message)),
    };
    return watchResource(watched, uri, { ...options, signal }).catch(async (error) => {
      throw await errorForCaller(error, this.#setup);
    });
  }

  /** Passes on the server's notifications until the signal aborts. Resolves once changes of lists will be among them. */
  listen(listener: (notification: ServerNotification) => void, signal?: AbortSignal): Promise<void> {
    if (!signal?.aborted) this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener), { once: true });
    return this.#connection.followLists();
  }

  async getPrompt(
    name: string,
    args: Record<string, string> = {},
    call: CallOptions = {},
  ): Promise<GetPromptResult> {
    requireJsonArguments(args);
    return this.request("prompts/get", { name, arguments: args }, call);
  }

  async close(): Promise<void> {
    // The tasks of a lost connection are followed on another, and an outage must not cancel them.
    if (!this.failure) await this.#calls.cancelTasks();
    await this.#connection.close();
  }

  async #connectAgain(signal: AbortSignal): Promise<Connection> {
    const { server, environment, options } = this.#setup;
    return (await Session.open(server, environment, options, { signal })).#connection;
  }

  /** An older server is asked for its log here, and a modern one in each request. A refusal stops nothing. */
  async #followLog(level: LogLevel, { signal }: CallOptions): Promise<void> {
    const { endpoint, environment } = this.#setup;
    this.#listeners.add(logListener(endpoint, level, environment.notice));
    if (isModern(this.info)) return;
    await this.request("logging/setLevel", { level }, { signal, timeoutMs: SET_LEVEL_MS }).catch((error) =>
      environment.notice(`The log level was not set. ${toMcpcmdError(error).message}`),
    );
  }

  async #toolsNamed(name: string, call: CallOptions, confirmMissing = true): Promise<ListedTool[]> {
    if (this.server.allowsTool?.(name) === false) {
      const message = `The definition of ${this.server.id} does not permit the tool "${name}".`;
      throw new McpcmdError("POLICY_DENIED", message);
    }
    // A guard needs the current list, and a trace needs one to be replayed.
    const needsList = this.#guards.areActive || this.#setup.environment.tap;
    const recalled = needsList ? undefined : await this.#tools.recall(name);
    return recalled ?? this.#tools.named(name, this.#listRequest(call), confirmMissing);
  }

  async #toolNotFound(name: string, call: CallOptions): Promise<McpcmdError> {
    const { name: server } = this.server;
    const names = (await this.listTools(call)).map((tool) => tool.name);
    const repair = isAdHoc(this.server) ? {} : remediation("tools", "list", server, "--brief");
    const message = `Server ${server} has no tool "${name}".`;
    return errorForCaller(unknownName("TOOL_NOT_FOUND", message, name, new Set(names), repair), this.#setup);
  }

  #listRequest(call: CallOptions): ListRequest {
    const signal = call.signal ?? this.#setup.environment.signal;
    return { signal, fetch: () => this.#requestList("tools/list", call) };
  }

  async #requestList(method: ListMethod, call: CallOptions): Promise<JsonObject> {
    try {
      return await this.#exchange(method, call, (exchange) => exchange.send(method, {}));
    } catch (error) {
      // Servers forget to announce what they have, so a missing capability only explains a refusal.
      const { rpc } = toMcpcmdError(error).details;
      const isAnnounced = this.info.capabilities[lists[method].capability];
      if (rpc && (rpc.code === rpcCodes.methodNotFound || !isAnnounced)) return {};
      throw error;
    }
  }

  #withTask<Result>(
    id: string,
    call: CallOptions,
    work: (task: Task) => Promise<JsonObject>,
  ): Promise<Result> {
    return this.#exchange("tasks/get", call, async (exchange) =>
      work(await this.#calls.task(exchange, id, isModern(this.info))),
    );
  }

  /** The one way to a tool: through the guards. `prepare` may refuse the arguments before anything is sent. */
  async #call<Result>(
    name: string,
    call: CallOptions & ArgumentOptions,
    prepare: (tool: ListedTool) => (exchange: Exchange) => Promise<JsonObject>,
    isRepeat = false,
  ): Promise<Result> {
    const send = prepare(await this.getCallableTool(name, call));
    try {
      return await this.#exchange<Result>("tools/call", call, send);
    } catch (error) {
      if (isRepeat || !isHeaderMismatch(error, this.info)) throw error;
    } finally {
      this.#tools.noteCall(this.#guards.areActive);
    }
    this.#tools.forget();
    return this.#call(name, call, prepare, true);
  }

  /** `Result` is what the protocol promises. Nothing checks it, so that no finished call is thrown away. */
  async #exchange<Result>(
    method: string,
    call: CallOptions,
    work: (exchange: Exchange) => Promise<JsonObject>,
  ): Promise<Result> {
    const { environment, options } = this.#setup;
    const exchange = new Exchange(this.#connection, {
      ...call,
      signal: call.signal ?? environment.signal,
      timeoutMs: call.timeoutMs ?? options.timeoutMs ?? this.server.config.toolTimeoutMs,
      timeoutMessage: `Server ${this.server.name} did not answer ${method}`,
      silenceMs: this.server.silenceMs,
      onInput: call.onInput ?? options.onInput,
      // A program's tasks end with it.
      reconnect: this.server.transport === "stdio" ? undefined : (signal) => this.#connectAgain(signal),
      onRequest: (method, params, signal) => {
        const isOffered = Object.keys(this.offered).some((name) => method.startsWith(`${name}/`));
        return (call.onRequest && !isOffered ? call.onRequest : this.#respond)(method, params, signal);
      },
      logLevel: isModern(this.info) ? options.logLevel : undefined,
    });
    this.#exchangesUnderWay++;
    try {
      const result = (await work(exchange)) as Result;
      return options.keepSpelling ? result : withPlainNumbers(result);
    } catch (thrown) {
      const error = call.onRequest ? thrown : withCapabilityAdvice(thrown);
      throw await errorForCaller(options.keepSpelling ? error : errorWithPlainNumbers(error), this.#setup);
    } finally {
      this.#exchangesUnderWay--;
      await exchange.dispose();
    }
  }
}

/** Changes a server's endpoint as the options say, before anything is sent to it. */
async function applyOptions(
  endpoint: Endpoint,
  options: SessionOptions,
  environment: Environment,
): Promise<void> {
  if (options.protocolVersion) endpoint.protocolVersion = options.protocolVersion;
  endpoint.capabilities ??= options.capabilities;
  addOffers(endpoint, options, environment.cwd);
  if (endpoint.transport !== "stdio") {
    if (options.allowHttp) endpoint.allowHttp = true;
    await migrateIfNeeded(endpoint, options.servers ?? (async () => []), environment);
  }
}

async function errorForCaller(thrown: unknown, { server, endpoint, options }: Setup): Promise<McpcmdError> {
  const error = endpoint.redactor.error(toMcpcmdError(thrown));
  return options.amendError?.(error, server) ?? error;
}

/** An error as a program gets it: its `details` and `data` have plain numbers, as results do. */
export function errorWithPlainNumbers(thrown: unknown): McpcmdError {
  const error = toMcpcmdError(thrown);
  return error.with(withPlainNumbers(error.details)).withData(withPlainNumbers(error.data));
}
