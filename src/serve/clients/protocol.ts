import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type Implementation,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { type McpcmdError, messageOf, toMcpcmdError } from "../../base/errors.ts";
import { asArray, asObject, isObject, type JsonObject, toText } from "../../base/json.ts";
import { limitExceeded, limits } from "../../base/limits.ts";
import { isAtLeast } from "../../base/log-levels.ts";
import { LONGEST_DELAY_MS } from "../../base/waiting.ts";
import { type ClientResponse, rpcCodes } from "../../client/connection.ts";
import { declineRequest } from "../../client/exchange.ts";
import { anyObject } from "../../client/transports/messages.ts";
import { type ClientCall, describeFailure, type Notify, type Responder } from "../responder.ts";
import { InputRounds } from "./input-rounds.ts";

const CAPABILITY_FOR: Record<string, string> = {
  "elicitation/create": "elicitation",
  "sampling/createMessage": "sampling",
  "roots/list": "roots",
};
/** The requests that a modern client can be asked for input in. */
const INTERACTIVE_METHODS = new Set(["tools/call", "prompts/get", "resources/read"]);
/** The SDK takes these for the older era's, and refuses them to a modern client unless they have a handler. */
const TASK_METHODS = ["tasks/get", "tasks/cancel"];

/** A connection, a session or, over modern HTTP, a single request. */
interface Client {
  server: Server;
  isModern: boolean;
  /** Whether it can send further requests. */
  isConnected: boolean;
  logLevel?: string;
  /** The resources that an older client has subscribed to. */
  subscriptions?: Map<string, AbortController>;
}

/** Puts a `Responder` behind the SDK's server, which speaks each era's protocol. Both transports share it. */
export class ProtocolFront {
  /** Each gets the notifications that belong to no call. */
  readonly listeners = new Set<Notify>();
  /** The HTTP requests for a method that the responder does not know. */
  readonly unknownMethods = new WeakSet<Request>();
  readonly #responder: Responder;
  readonly #rounds = new InputRounds();
  #callsUnderWay = 0;

  constructor(responder: Responder) {
    this.#responder = responder;
    responder.onNotification = (method, params) => {
      for (const listener of this.listeners) listener(method, params);
    };
  }

  /** A server for one client. One that `lasts` beyond a request also gets the notifications of no call. */
  async createServer(era: "legacy" | "modern", { lasts }: { lasts: boolean }): Promise<Server> {
    const { serverInfo, capabilities, instructions } = await this.#responder.introduce();
    const server = new Server(serverInfo as Implementation, { capabilities, instructions });
    const client: Client = { server, isModern: era === "modern", isConnected: lasts };
    // A handler registered for a method would lose unknown fields and exact numbers to the SDK's validation.
    server.removeRequestHandler("logging/setLevel");
    server.fallbackRequestHandler = ({ method, params = {} }, context) =>
      this.#handle(client, method, params, context);
    for (const method of client.isModern && capabilities.extensions ? TASK_METHODS : []) {
      server.setRequestHandler(method, { params: anyObject }, (params, context) =>
        this.#handle(client, method, params, context),
      );
    }
    if (!lasts) return server;

    const listener: Notify = (method, params) => {
      // For a modern client, the SDK filters by what it listens to.
      const isUpdate = method === "notifications/resources/updated" && !client.isModern;
      if (isUpdate && !client.subscriptions?.has(toText(params?.uri))) return;
      if (passesLogLevel(method, params, client)) server.notification({ method, params }).catch(() => {});
    };
    this.listeners.add(listener);
    server.onclose = () => {
      client.isConnected = false;
      this.listeners.delete(listener);
      for (const subscription of client.subscriptions?.values() ?? []) subscription.abort();
    };
    return server;
  }

  /** The SDK serves `subscriptions/listen` itself, without telling anyone which resources to watch. */
  async watchListened(params: unknown, signal: AbortSignal): Promise<void> {
    const uris = asArray(asObject(asObject(params).notifications).resourceSubscriptions);
    await Promise.allSettled(uris.map((uri) => this.#responder.watch(toText(uri), signal)));
  }

  async #handle(
    client: Client,
    method: string,
    params: JsonObject,
    context: ServerContext,
  ): Promise<JsonObject> {
    try {
      if (method === "logging/setLevel") client.logLevel = toText(params.level);
      if (method === "resources/subscribe" || method === "resources/unsubscribe") {
        return await this.#setSubscribed(client, toText(params.uri), method === "resources/subscribe");
      }
      const call = toClientCall(client, context);
      if (!client.isModern) return toOlderResult(await this.#respond(method, params, call), client.server);

      // The SDK has taken these two out of the parameters.
      const { inputResponses, requestState } = context.mcpReq;
      const whole = { ...params, inputResponses, requestState: requestState() };
      if (!INTERACTIVE_METHODS.has(method)) return await this.#respond(method, whole, call);
      return await this.#rounds.run(whole, call, (held) =>
        this.#respond(method, whole, { ...held, ask: (...request) => askIfCapable(held, ...request) }),
      );
    } catch (thrown) {
      const error = toProtocolError(toMcpcmdError(thrown));
      if (error.code === rpcCodes.methodNotFound && context.http?.req)
        this.unknownMethods.add(context.http.req);
      throw error;
    }
  }

  async #respond(method: string, params: JsonObject, call: ClientCall): Promise<JsonObject> {
    if (this.#callsUnderWay >= limits.servedCalls.max) throw limitExceeded("This call", limits.servedCalls);
    this.#callsUnderWay++;
    try {
      return await this.#responder.respond(method, params, call);
    } finally {
      this.#callsUnderWay--;
    }
  }

  async #setSubscribed(client: Client, uri: string, isSubscribed: boolean): Promise<JsonObject> {
    client.subscriptions ??= new Map();
    const { subscriptions } = client;
    if (!isSubscribed) {
      subscriptions.get(uri)?.abort();
      subscriptions.delete(uri);
    } else if (!subscriptions.has(uri)) {
      const { signal } = subscriptions.getOrInsert(uri, new AbortController());
      await this.#responder.watch(uri, signal).catch(async (error: unknown) => {
        await this.#setSubscribed(client, uri, false);
        throw error;
      });
    }
    return {};
  }
}

function toClientCall(client: Client, { mcpReq }: ServerContext): ClientCall {
  const { server, isModern } = client;
  const envelope = asObject(mcpReq.envelope);
  const send = (method: string, params: JsonObject): Promise<ClientResponse> =>
    mcpReq.send({ method, params }, anyObject, { signal: mcpReq.signal, timeout: LONGEST_DELAY_MS }).then(
      (result) => ({ result }),
      (error: unknown) => {
        const code = error instanceof ProtocolError ? error.code : rpcCodes.internalError;
        return { error: { code, message: messageOf(error) } };
      },
    );
  const call: ClientCall = {
    client,
    isModern,
    capabilities: asObject(
      isModern ? envelope[CLIENT_CAPABILITIES_META_KEY] : server.getClientCapabilities(),
    ),
    logLevel: isModern ? (envelope[LOG_LEVEL_META_KEY] as string | undefined) : client.logLevel,
    signal: mcpReq.signal,
    notify(method, params) {
      if (passesLogLevel(method, params, call)) mcpReq.notify({ method, params }).catch(() => {});
    },
    ask: (method, params) => askIfCapable({ capabilities: call.capabilities, ask: send }, method, params),
  };
  return call;
}

/** Before 2026-07-28, structured content had to be an object. The SDK wraps any other, as it does the tool's schema. */
function toOlderResult(result: JsonObject, server: Server): JsonObject {
  if (result.structuredContent === undefined || isObject(result.structuredContent)) return result;
  return server.projectCallToolResult(result as CallToolResult, undefined);
}

function askIfCapable(
  { capabilities, ask }: Pick<ClientCall, "capabilities" | "ask">,
  method: string,
  params: JsonObject,
): Promise<ClientResponse> {
  return capabilities[CAPABILITY_FOR[method] ?? ""] ? ask(method, params) : declineRequest(method);
}

/** Without a level, an older client gets every log message, and a modern one none. */
function passesLogLevel(
  method: string,
  params: JsonObject | undefined,
  { isModern, logLevel }: Pick<Client, "isModern" | "logLevel">,
): boolean {
  if (method !== "notifications/message") return true;
  if (logLevel === undefined) return !isModern;
  return isAtLeast(params?.level, logLevel);
}

function toProtocolError(error: McpcmdError): ProtocolError {
  const { rpc } = error.details;
  if (rpc) return new ProtocolError(rpc.code, error.message, rpc.data);
  return new ProtocolError(rpcCodes.internalError, describeFailure(error));
}
