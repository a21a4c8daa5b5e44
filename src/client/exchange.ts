import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import { asObject, type JsonObject, toText } from "../base/json.ts";
import { backoffMs, Deadline, pause, waitAtMost } from "../base/waiting.ts";
import {
  type ClientResponse,
  type Connection,
  type InputAnswer,
  type InputRequest,
  isListMethod,
  type Progress,
  type RequestOptions,
  rpcCodes,
} from "./connection.ts";

const SILENCE_MS = 120_000;
/** How often a request that only reads is sent, if its answer keeps being cut off. */
const READ_ATTEMPTS = 3;
const LAST_REQUEST_MS = 2000;
const READS = new Set(["resources/read", "prompts/get"]);
export const ELICITATION = "elicitation/create";
const LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel";
/** By client capability. */
const ADVICE = new Map([
  ["roots", "mcpcmd offers roots only with --root DIR."],
  ["sampling", "mcpcmd offers sampling only with --sampling PROVIDER."],
]);

export type InputHandler = (request: InputRequest, signal: AbortSignal) => Promise<InputAnswer>;

export interface ExchangeOptions {
  signal: AbortSignal;
  /** Starts the message of a timeout. */
  timeoutMessage: string;
  /** A limit on the whole exchange. Without it, only silence is limited. */
  timeoutMs?: number;
  /** Allows a longer silence than usual. */
  silenceMs?: number;
  onProgress?: (progress: Progress) => void;
  onInput?: InputHandler;
  /** Responds to the server's requests other than elicitation. Without it, they are declined. */
  onRequest?: (method: string, params: JsonObject, signal: AbortSignal) => Promise<ClientResponse>;
  /** Return a modern server's `input_required` result, for the caller to answer. */
  returnsInputRequests?: boolean;
  /** Opens another connection, on which a task can be followed if the first is lost. */
  reconnect?: (signal: AbortSignal) => Promise<Connection>;
  /** Asks a modern server for its log messages. */
  logLevel?: string;
}

/** The requests that share one timeout: a single request, or a call and the polling of its task. */
export class Exchange {
  #connection: Connection;
  /** A connection that took the place of a lost one, and ends with the exchange. */
  #replacement?: Connection;
  #lastRequest?: Promise<JsonObject>;
  /** The server's requests that are being answered. It has a reason to be silent meanwhile. */
  #openQuestions = 0;
  readonly #options: ExchangeOptions;
  readonly #deadline: Deadline;

  constructor(connection: Connection, options: ExchangeOptions) {
    const { signal, timeoutMs, silenceMs = 0, timeoutMessage } = options;
    this.#connection = connection;
    this.#options = options;
    this.#deadline = new Deadline(signal, timeoutMs ?? Math.max(silenceMs, SILENCE_MS), timeoutMessage);
  }

  get signal(): AbortSignal {
    return this.#deadline.signal;
  }

  get canReachServer(): boolean {
    return !this.#connection.failure || this.#options.reconnect !== undefined;
  }

  async replaceLostConnection(): Promise<void> {
    const { reconnect } = this.#options;
    if (!this.#connection.failure || !reconnect) return;
    await this.#replacement?.close();
    this.#replacement = await reconnect(this.signal);
    this.#connection = this.#replacement;
  }

  async send(method: string, params: JsonObject, options?: Partial<RequestOptions>): Promise<JsonObject> {
    const attempts = isListMethod(method) || READS.has(method) ? READ_ATTEMPTS : 1;
    const { logLevel } = this.#options;
    const sent = logLevel
      ? { ...params, _meta: { [LOG_LEVEL_KEY]: logLevel, ...asObject(params._meta) } }
      : params;
    for (let attempt = 1; ; attempt++) {
      try {
        this.#lastRequest = this.#connection.request(method, sent, {
          signal: this.signal,
          onProgress: (progress) => this.noteActivity(progress),
          onRequest: this.#options.returnsInputRequests
            ? undefined
            : (method, params) => this.respond(method, params),
          ...options,
        });
        return await this.#lastRequest;
      } catch (error) {
        const wasCut = toMcpcmdError(error).code === "CONNECTION_LOST" && !this.#connection.failure;
        if (!wasCut || attempt === attempts) throw error;
        await pause(backoffMs(attempt - 1), this.signal);
      }
    }
  }

  /** The server has shown that it is still at work, which restarts the limit on silence. */
  noteActivity(progress?: Progress): void {
    if (this.#options.timeoutMs === undefined && this.#openQuestions === 0) this.#deadline.restart();
    if (progress) this.#options.onProgress?.(progress);
  }

  /** Responds to a server's request. If the handler fails, its error ends the exchange. */
  async respond(method: string, params: JsonObject): Promise<ClientResponse> {
    const { onInput = refuseInput, onRequest = declineRequest, timeoutMs } = this.#options;
    if (timeoutMs === undefined) this.#deadline.pause();
    this.#openQuestions++;
    try {
      if (method !== ELICITATION) return await onRequest(method, params, this.signal);
      const request = { mode: "form", ...params, message: toText(params.message) } as InputRequest;
      return { result: { ...(await onInput(request, this.signal)) } };
    } catch (error) {
      this.#deadline.abort(toMcpcmdError(error));
      return declineRequest(method);
    } finally {
      this.#openQuestions--;
      if (!this.signal.aborted) this.noteActivity();
    }
  }

  async dispose(): Promise<void> {
    this.#deadline.dispose();
    if (!this.#replacement) return;
    // The task's cancellation may be on its way.
    if (this.#lastRequest) await waitAtMost(LAST_REQUEST_MS, this.#lastRequest);
    await this.#replacement.close();
  }
}

/** The response to a request that no handler takes. */
export async function declineRequest(method: string): Promise<ClientResponse> {
  if (method === ELICITATION) return { result: { action: "cancel" } };
  return { error: { code: rpcCodes.methodNotFound, message: adviceFor(method) ?? "Method not found" } };
}

/** Names the flag that makes mcpcmd offer a capability, or a method of it such as `roots/list`. */
export function adviceFor(need: string): string | undefined {
  return ADVICE.get(need.replace(/\/.*/s, ""));
}

/** A modern server refuses a call for which the client lacks a capability, and sends no request. */
export function withCapabilityAdvice(thrown: unknown): unknown {
  const error = toMcpcmdError(thrown);
  const { rpc } = error.details;
  if (rpc?.code !== rpcCodes.missingCapability) return thrown;
  const needs = Object.keys(asObject(asObject(rpc.data).requiredCapabilities));
  return error.with({
    message: [error.message, ...needs.flatMap((need) => adviceFor(need) ?? [])].join("\n"),
  });
}

/** A modern server's request can be given only a result, so an error fails the call that it belongs to. */
export function requireResult(method: string, response: ClientResponse): JsonObject {
  if ("result" in response) return response.result;
  const { code, message } = response.error;
  const reason =
    code === rpcCodes.methodNotFound
      ? (adviceFor(method) ?? "mcpcmd does not offer it.")
      : `That failed: ${message}`;
  throw new McpcmdError("MCP_PROTOCOL_ERROR", `The server needs ${method}. ${reason}`);
}

async function refuseInput(request: InputRequest): Promise<never> {
  throw new McpcmdError("INPUT_REQUIRED", `The server asks for input: ${request.message}`, { request });
}
