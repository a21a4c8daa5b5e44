import type { AsyncLocalStorage } from "node:async_hooks";
import {
  Client,
  type JSONRPCRequest,
  ProtocolError,
  type Request,
  type RequestOptions,
} from "@modelcontextprotocol/client";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError } from "../../base/errors.ts";
import { asObject, isObject, type JsonObject } from "../../base/json.ts";
import { version } from "../../base/version.ts";
import { waitAtMost } from "../../base/waiting.ts";
import { type ClientResponse, isListMethod, lists, rpcCodes } from "../connection.ts";
import { requireResult } from "../exchange.ts";
import type { ClientTransport } from "../transports/client-transport.ts";
import { anyObject, VERBATIM } from "../transports/messages.ts";
import { type InitializeOptions, initialize } from "./initialize.ts";
import { joinPages } from "./pages.ts";

const NOTIFICATION_MS = 2000;
const INVALID_REQUEST_CODES: number[] = [rpcCodes.invalidRequest, rpcCodes.invalidParams];

/** A server's request comes with the signal of the call that it belongs to, where that is known. */
type Responder = (method: string, params: JsonObject, callSignal?: AbortSignal) => Promise<ClientResponse>;

/** The SDK's client, changed to pass results and servers' requests on as they were sent, and to join lists' pages. */
export class VerbatimClient extends Client {
  initializeOptions: InitializeOptions = {};
  #refusesMeta = false;
  readonly #callsWithRounds = new WeakSet<AbortSignal>();
  #callSignal?: AsyncLocalStorage<AbortSignal | undefined>;

  constructor(environment: Environment, capabilities: JsonObject, probeMs: number, respond: Responder) {
    const log = (message: unknown): void => environment.debug?.(`sdk: ${message}`);
    const options = {
      capabilities,
      versionNegotiation: { mode: "auto" as const, probe: { timeoutMs: probeMs } },
      // A person may need many rounds to finish on a page. The call's timeout is the limit.
      inputRequired: { maxRounds: Number.POSITIVE_INFINITY },
      // The SDK's default logger writes to stdout.
      logger: { debug: log, warn: (message: unknown) => environment.notice(String(message)) },
    };
    super({ name: "mcpcmd", version }, options);
    this.onerror = log;
    // A handler registered for a method would lose unknown fields and exact numbers to the SDK's validation.
    this.fallbackRequestHandler = async ({ id, method, params }: JSONRPCRequest) => {
      const callSignal = (this.transport as ClientTransport | undefined)?.findCallSignal(id);
      const response = await respond(method, asObject(params), callSignal);
      if ("result" in response) return response.result;
      throw new ProtocolError(response.error.code, response.error.message, response.error.data);
    };
    // The SDK asks here for the handler of each request within a modern `input_required` result.
    this._getRequestHandler =
      (method) =>
      async ({ params }) =>
        requireResult(method, await respond(method, asObject(params), this.#callSignal?.getStore()));
  }

  protected override _resolveNonCompleteResult: Client["_resolveNonCompleteResult"] = async (
    result,
    flow,
  ) => {
    if (flow.options?.signal) this.#callsWithRounds.add(flow.options.signal);
    this.#callSignal ??= new (await import("node:async_hooks")).AsyncLocalStorage();
    return this.#callSignal.run(flow.options?.signal, () => super._resolveNonCompleteResult(result, flow));
  };

  /** Whether a modern server has answered the call that has this signal with `input_required`. */
  hasAskedForInput(callSignal: AbortSignal): boolean {
    return this.#callsWithRounds.has(callSignal);
  }

  // The SDK's overloads declare the spec's result types, but these results are unvalidated objects.
  override request = ((request: Request, options?: RequestOptions) =>
    this.send(request.method, request.params ?? {}, options)) as unknown as Client["request"];

  /** Servers refuse even `notifications/initialized`, or never answer it, and then work all the same. */
  override notification: Client["notification"] = (notification, options) => {
    const sending = super.notification(notification, options);
    return waitAtMost(NOTIFICATION_MS, sending.catch(this.onerror));
  };

  send(method: string, params: JsonObject, options?: RequestOptions): Promise<JsonObject> {
    if (method !== "initialize" && !isListMethod(method)) return this.sendAsIs(method, params, options);
    const sendOnce = (more?: JsonObject): Promise<JsonObject> =>
      this.sendAsIs(method, { ...params, ...more }, options);
    return isListMethod(method)
      ? joinPages(method, sendOnce)
      : initialize(params, this.initializeOptions, sendOnce);
  }

  sendAsIs(method: string, params: JsonObject, options?: RequestOptions): Promise<JsonObject> {
    this.acceptResultType(method, VERBATIM);
    return this.#sendWithProgress(method, params, options);
  }

  /** Asking for progress adds `_meta` to a request. A strict older server refuses that, and then gets no more of it. */
  async #sendWithProgress(method: string, params: JsonObject, options?: RequestOptions): Promise<JsonObject> {
    const sendPlain = (): Promise<JsonObject> =>
      this.#sendRequest(method, params, { ...options, onprogress: undefined });
    if (!options?.onprogress || this.#refusesMeta) return sendPlain();
    try {
      return await this.#sendRequest(method, params, options);
    } catch (error) {
      const isInvalid = error instanceof ProtocolError && INVALID_REQUEST_CODES.includes(error.code);
      // Only a list is safe to send again, since a tool that ran can fail with the same code.
      if (!isInvalid || !isListMethod(method) || this.getProtocolEra() === "modern") throw error;
      const result = await sendPlain();
      this.#refusesMeta = true;
      return result;
    }
  }

  async #sendRequest(method: string, params: JsonObject, options?: RequestOptions): Promise<JsonObject> {
    const result = await super.request({ method, params }, anyObject, options);
    if (result.resultType === "input_required") return result;
    const { value } = result;
    if (value instanceof McpcmdError) throw value;
    if (Array.isArray(value) && isListMethod(method)) return { [lists[method].key]: value };
    const problem = findResultProblem(value, this.getProtocolEra() === "modern");
    if (problem)
      throw new McpcmdError("MCP_PROTOCOL_ERROR", `The answer to ${method} ${problem}.`, {}, value);
    return asObject(value);
  }
}

function findResultProblem(result: unknown, isModern: boolean): string | undefined {
  if (result === undefined) return "has no result";
  // PHP writes an empty object as `[]`.
  const isEmpty = result === null || (Array.isArray(result) && result.length === 0);
  if (!isEmpty && !isObject(result)) return "has a result that is not an object";
  // A result of another type may only promise the real one, and must not pass for a success.
  const type = asObject(result).resultType ?? "complete";
  const isKnown = !isModern || type === "complete" || type === "task";
  return isKnown ? undefined : `has a resultType that mcpcmd does not know: ${JSON.stringify(type)}`;
}
