import type { CallToolRequestParams, Tool } from "@modelcontextprotocol/client";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError } from "../../base/errors.ts";
import { asObject, type JsonObject } from "../../base/json.ts";
import { abortReason, LONGEST_DELAY_MS, untilAborted, withTimeout } from "../../base/waiting.ts";
import type { Endpoint } from "../../registry/endpoint.ts";
import { withPlainHeaderNumbers } from "../../tools/header-arguments.ts";
import {
  type ClientResponse,
  type Connection,
  defaultCapabilities,
  isModern,
  type RequestOptions,
  type ServerInfo,
  type ServerNotification,
  TOOLS_CHANGED,
  type WatchOptions,
} from "../connection.ts";
import { declineRequest } from "../exchange.ts";
import type { ClientTransport } from "../transports/client-transport.ts";
import { explainError, wasAnswered, wasRefused } from "./errors.ts";
import { type ConnectedClient, handshake, type SdkClient } from "./handshake.ts";
import { KeptTools } from "./kept-tools.ts";
import { CHANGING_LISTS, subscribeToLists } from "./list-changes.ts";
import { SessionExpired, showsExpiry } from "./session-expiry.ts";
import { SessionUsage } from "./session-usage.ts";
import { VerbatimClient } from "./verbatim-client.ts";

const RECONNECT_MS = 30_000;

export type TransportFactory = (isSse: boolean) => ClientTransport;

/** A connection that this process holds, on the official SDK's client. */
export class SdkConnection implements Connection {
  onNotification: Connection["onNotification"];
  readonly #endpoint: Endpoint;
  readonly #environment: Environment;
  readonly #createTransport: TransportFactory;
  readonly #inFlight = new Set<RequestOptions>();
  readonly #watchers = new Set<WatchOptions & { onEnd(error?: McpcmdError): void }>();
  readonly #usage = new WeakMap<ConnectedClient, SessionUsage>();
  /** Sessions that have been replaced, and whose calls are still under way. */
  readonly #expired = new Set<ConnectedClient>();
  #current!: ConnectedClient;
  #reconnecting?: Promise<unknown>;
  #lastDeliveryId = 0;
  readonly #tools: KeptTools;
  readonly #closing = new AbortController();
  #following?: Promise<void>;

  constructor(endpoint: Endpoint, environment: Environment, createTransport: TransportFactory) {
    this.#endpoint = endpoint;
    this.#environment = environment;
    this.#createTransport = createTransport;
    this.#tools = new KeptTools(endpoint, environment);
  }

  async connect(signal: AbortSignal): Promise<this> {
    this.#current = await handshake(this.#endpoint, this.#environment, this.#createClient.bind(this), signal);
    return this;
  }

  get info(): ServerInfo {
    return this.#current.info;
  }

  get failure(): McpcmdError | undefined {
    return this.#current.transport.failure;
  }

  async request(method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject> {
    const { signal } = options;
    this.#inFlight.add(options);
    try {
      for (let isResent = false; ; isResent = true) {
        const used = this.#current;
        const send = (): Promise<JsonObject> =>
          this.#usageOf(used).track(
            this.#send(used, method, params, options).catch(async (error: McpcmdError) => {
              const ping = (): Promise<unknown> => this.#send(used, "ping", {}, { signal });
              const hasSession = used.transport.sessionId !== undefined;
              throw hasSession && (await showsExpiry(error, ping)) ? new SessionExpired(error) : error;
            }),
          );
        try {
          if (method !== "tools/list" || options.singlePage) return await send();
          return await this.#tools.list(used, { send, followLists: () => this.followLists() }, signal);
        } catch (error) {
          if (!(error instanceof SessionExpired)) throw error;
          // If no request has succeeded in the new session, opening yet another would not help.
          if (isResent && !(await untilAborted(this.#usageOf(used).hasServed(), signal))) throw error.refusal;
          if (this.#current === used) this.#reconnecting ??= this.#reconnect();
          if (this.#reconnecting) await untilAborted(this.#reconnecting, signal);
        }
      }
    } finally {
      this.#inFlight.delete(options);
    }
  }

  async recallTools(name?: string): Promise<JsonObject[] | undefined> {
    // A list that is used again must not outlive a change.
    if (this.#tools.recall(this.#current)) await this.followLists();
    return this.#tools.recall(this.#current)?.filter((tool) => name === undefined || tool.name === name);
  }

  followLists(): Promise<void> {
    this.#following ??= subscribeToLists(this.#current, this.#closing.signal, () =>
      this.#assumeListsChanged(),
    );
    return this.#following;
  }

  async watch(uri: string, options: WatchOptions): Promise<never> {
    const { signal } = options;
    const { name } = this.#endpoint;
    const { promise: ended, resolve } = Promise.withResolvers<McpcmdError | undefined>();
    let hasEnded = false;
    const onEnd = (error?: McpcmdError): void => {
      hasEnded = true;
      resolve(error);
    };
    const watcher = { ...options, onEnd };
    this.#watchers.add(watcher);
    try {
      await this.#subscribe(uri, signal, onEnd);
      if (!hasEnded) options.onReady?.();
      const error = await untilAborted(ended, signal);
      throw error ?? this.failure ?? new McpcmdError("CONNECTION_LOST", `Server ${name} ended the watch.`);
    } catch (error) {
      throw explainError(error, this.#current.transport, this.#endpoint, signal);
    } finally {
      this.#watchers.delete(watcher);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#reconnecting?.catch(() => {});
    const clients = [this.#current, ...this.#expired];
    await Promise.all(clients.map(({ transport }) => transport.disconnect()));
  }

  async #subscribe(uri: string, signal: AbortSignal, onEnd: () => void): Promise<void> {
    const { client, transport, info } = this.#current;
    if (!isModern(info)) {
      await untilAborted(transport.listen(), signal);
      await this.request("resources/subscribe", { uri }, { signal });
      return;
    }
    const subscription = await client.listen({ resourceSubscriptions: [uri] }, { signal });
    subscription.closed.then(() => onEnd());
    if (subscription.honoredFilter.resourceSubscriptions?.length) return;
    await subscription.close();
    throw new McpcmdError(
      "MCP_PROTOCOL_ERROR",
      `Server ${this.#endpoint.name} will not report changes to ${uri}.`,
    );
  }

  #endWatches(error?: McpcmdError): void {
    for (const watcher of this.#watchers) watcher.onEnd(error);
  }

  #usageOf(client: ConnectedClient): SessionUsage {
    return this.#usage.getOrInsertComputed(client, () => new SessionUsage());
  }

  #notify(notification: ServerNotification): void {
    if (notification.method === TOOLS_CHANGED) this.#tools.forget();
    this.onNotification?.(notification);
  }

  #assumeListsChanged(): void {
    for (const list of CHANGING_LISTS) {
      if (this.info.capabilities[list])
        this.#notify({ method: `notifications/${list}/list_changed`, params: {} });
    }
  }

  /** Several requests may wait for this, so it has its own timeout and none of their signals. */
  async #reconnect(): Promise<void> {
    const expired = this.#current;
    this.#environment.notice(`The session with ${this.#endpoint.name} has expired; opening a new one.`);
    const timeoutMessage = `Server ${this.#endpoint.name} did not connect`;
    const limits = { signal: this.#closing.signal, timeoutMs: RECONNECT_MS };
    try {
      await withTimeout(limits, timeoutMessage, ({ signal }) => this.connect(signal));
      this.#assumeListsChanged();
      this.#endWatches();
      this.#expired.add(expired);
      this.#usageOf(expired)
        .settled()
        .then(() => expired.transport.disconnect())
        .then(() => this.#expired.delete(expired));
    } finally {
      this.#reconnecting = undefined;
    }
  }

  #createClient(isSse: boolean, probeMs: number): SdkClient {
    const transport = this.#createTransport(isSse);
    const { capabilities = defaultCapabilities } = this.#endpoint;
    const client = new VerbatimClient(this.#environment, capabilities, probeMs, this.#respond.bind(this));
    client.fallbackNotificationHandler = async ({ method, params }) => {
      if (method === "notifications/message") this.#environment.debug?.(`log: ${JSON.stringify(params)}`);
      if (method === TOOLS_CHANGED) this.#tools.noteAnnouncement();
      this.#notify({ method, params: asObject(params) });
      if (method !== "notifications/resources/updated") return;
      for (const watcher of this.#watchers) watcher.onUpdate(asObject(params));
    };
    const endWatches = (error?: McpcmdError): void => {
      if (this.#watchers.size > 0 && this.#current.transport === transport) this.#endWatches(error);
    };
    client.onclose = endWatches;
    transport.onStreamLost = endWatches;
    return { client, transport };
  }

  async #respond(method: string, params: JsonObject, callSignal?: AbortSignal): Promise<ClientResponse> {
    const { fixedResults = {} } = this.#endpoint;
    if (Object.hasOwn(fixedResults, method)) return { result: asObject(fixedResults[method]) };
    // An older server shows which call a request belongs to only by sending it on that call's own HTTP stream.
    // Otherwise the latest call gets it.
    const call = [...this.#inFlight].findLast(({ signal, onRequest }) =>
      callSignal ? signal === callSignal : onRequest,
    );
    return (call?.onRequest ?? declineRequest)(method, params);
  }

  async #send(
    { client, transport, info }: ConnectedClient,
    method: string,
    params: JsonObject,
    options: RequestOptions,
  ): Promise<JsonObject> {
    const { signal, onProgress, inputSchema } = options;
    if (signal.aborted) throw abortReason(signal);
    if (transport.failure) throw transport.failure;
    const relatedRequestId = ++this.#lastDeliveryId;
    const delivery = { signal, mayHaveArrived: false };
    const sdkOptions = {
      signal,
      relatedRequestId,
      timeout: LONGEST_DELAY_MS,
      onprogress: onProgress,
      allowInputRequired: !options.onRequest,
    };
    transport.deliveries.set(relatedRequestId, delivery);
    try {
      if (options.singlePage) return await client.sendAsIs(method, params, sdkOptions);
      // The SDK's own methods add the `Mcp-Param` headers of modern HTTP, and hide tools that declare a bad one.
      if (isModern(info) && method === "tools/call") {
        const toolDefinition = { name: params.name, inputSchema } as Tool;
        const call = { ...params, arguments: withPlainHeaderNumbers(params.arguments, inputSchema) };
        return await client.callTool(call as CallToolRequestParams, { ...sdkOptions, toolDefinition });
      }
      if (isModern(info) && method === "tools/list") {
        return await client.listTools(undefined, { ...sdkOptions, cacheMode: "bypass" });
      }
      return await client.send(method, params, sdkOptions);
    } catch (thrown) {
      const error = explainError(thrown, transport, this.#endpoint, signal);
      // Whatever became of a call's latest round of input, its tool has been at work in the first.
      const mayHaveRun = client.hasAskedForInput(signal) || (delivery.mayHaveArrived && !wasRefused(error));
      const isUnknown = method === "tools/call" && mayHaveRun && !wasAnswered(error);
      throw isUnknown ? error.with({ outcome: "unknown" }) : error;
    } finally {
      transport.deliveries.delete(relatedRequestId);
    }
  }
}
