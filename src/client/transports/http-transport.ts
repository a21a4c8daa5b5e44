import {
  type JSONRPCMessage,
  type RequestId,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { authorize } from "../../auth/authorize.ts";
import type { Authorized } from "../../auth/send.ts";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError } from "../../base/errors.ts";
import { waitAtMost } from "../../base/waiting.ts";
import type { HttpEndpoint } from "../../registry/endpoint.ts";
import { ClientTransport, type RequestDelivery } from "./client-transport.ts";
import { isEventStream } from "./event-stream.ts";
import { ExactBodyStore } from "./exact-body-store.ts";
import { type DeliveredInit, type SendDelivered, sendWithHeaders } from "./http-fetch.ts";
import { CANCELLED, getRequestId, getResponseId } from "./messages.ts";
import { normalizeRedirect } from "./redirects.ts";
import { withRetryAfter } from "./retry-after.ts";
import { SessionStream } from "./session-stream.ts";
import { UnreadableAnswers } from "./unreadable-answers.ts";

const TERMINATE_MS = 1000;
const TOKEN_REFRESH_MS = 5000;
/** How long a server gets to end a stream that it has answered. Cutting it costs the next request a new socket. */
const STREAM_END_MS = 100;
/** Some servers send a stream's headers only with its first event. */
const STREAM_OPEN_MS = 1000;

/** What the transports to one server share: its credential, its cookies and its `Retry-After`. */
interface Sender extends Authorized {
  sendWithRetry: SendDelivered;
}

interface OpenRequest {
  delivery: RequestDelivery | undefined;
  /** Ends its fetch. */
  signal: AbortSignal;
  /** Whether the server may leave its response open: a stream of events, or one that has not begun. */
  mayStayOpen: boolean;
  /** Closes a stream that the server has left open after its answer. */
  closeTimer?: ReturnType<typeof setTimeout>;
  /** Settles the request's `send`, and closes its stream. */
  end(error?: unknown): void;
  /** Closes its stream at once, when no one waits for the answer any more. */
  giveUp(): void;
}

/** Makes the transports to one server. */
export function prepareHttp(
  endpoint: HttpEndpoint,
  environment: Environment,
  connecting: AbortSignal,
): (isSse: boolean) => ClientTransport {
  const authorized = authorize(sendWithHeaders(endpoint, environment), endpoint, environment);
  const sendWithRetry = withRetryAfter(authorized.send, endpoint, environment, connecting);
  return (isSse) => new HttpTransport(endpoint, environment, { ...authorized, sendWithRetry }, isSse);
}

/** Wraps the SDK's Streamable HTTP or legacy SSE transport, to keep results exact and fail when a stream is cut. */
class HttpTransport extends ClientTransport {
  readonly hasPerRequestStream: boolean;
  readonly #inner: Transport &
    Partial<Pick<StreamableHTTPClientTransport, "terminateSession" | "resumeStream">>;
  readonly #name: string;
  readonly #sender: Sender;
  readonly #bodies: ExactBodyStore;
  readonly #unanswered = new Map<RequestId, OpenRequest>();
  readonly #unreadable = new UnreadableAnswers((id, error) => this.#find(id)?.end(error));
  readonly #stream: SessionStream;
  /** Closing waits for these, or an interrupted command would leave its call running. */
  readonly #cancellations = new Set<Promise<void>>();
  #lastFetchError?: McpcmdError;
  /** The signal of what the SDK fetches for the session as a whole. Each request has one of its own. */
  #sessionSignal: RequestInit["signal"];
  #closing?: Promise<void>;

  constructor(endpoint: HttpEndpoint, environment: Environment, sender: Sender, isSse: boolean) {
    super();
    this.#name = endpoint.name;
    this.#sender = sender;
    this.#bodies = new ExactBodyStore(endpoint, environment);
    this.#stream = new SessionStream(
      endpoint.name,
      (lastEventId) => void this.#inner.resumeStream?.(lastEventId).catch(() => {}),
      (error) => this.onStreamLost?.(error),
    );
    this.hasPerRequestStream = !isSse;
    // The SDK fetches only from the server's own origin, and follows no redirect beyond it.
    this.#inner = new (isSse ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(endpoint.url), {
      fetch: (url, init) =>
        this.#fetch(url, { ...init, headers: new Headers(init?.headers) }).catch((error) => {
          // The SSE transport passes on only an error's text.
          if (error instanceof McpcmdError) this.#lastFetchError = error;
          throw error;
        }),
    });
    this.#inner.onmessage = (placeholder: JSONRPCMessage) => this.#deliver(this.#bodies.restore(placeholder));
    this.#inner.onclose = () => {
      this.onclose?.();
      // The bundled SDK does not tie a request's signal to the transport's (see scripts/lib/lean-sdk.ts).
      for (const request of this.#unanswered.values()) request.giveUp();
    };
    this.#inner.onerror = (error) => {
      this.onerror?.(error);
      // An SSE session ends with its only stream, so no response would come after reconnecting.
      if (error instanceof SseError) this.#fail(this.#lastFetchError ?? this.#streamError(error.code));
    };
  }

  get sessionId(): string | undefined {
    return this.#inner.sessionId;
  }

  get notificationStream(): object | undefined {
    // Without a session, a stream says nothing about our calls.
    return this.sessionId ? this.#stream.response : undefined;
  }

  setProtocolVersion(version: string): void {
    this.#inner.setProtocolVersion?.(version);
  }

  start(): Promise<void> {
    return this.#inner.start();
  }

  override async listen(): Promise<void> {
    if (this.hasPerRequestStream) await waitAtMost(STREAM_OPEN_MS, this.#stream.open());
  }

  send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ("method" in message && message.method === CANCELLED) {
      const sending = this.#inner.send(message).finally(() => this.#cancellations.delete(sending));
      this.#cancellations.add(sending);
      return sending;
    }
    const id = getRequestId(message);
    if (typeof id !== "number") return this.#inner.send(message, options);
    this.#stream.restore();
    return this.#sendRequest(id, message, options);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  /** The SDK would go on waiting after a stream is cut. But it fails a request whose `send` rejects, however late. */
  #sendRequest(id: RequestId, message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const delivery = this.deliveries.get(options?.relatedRequestId);
    const givenUp = delivery?.signal ?? options?.requestSignal;
    const stream = new AbortController();
    return new Promise((resolve, reject) => {
      const end = (error?: unknown): void => {
        if (!this.#unanswered.delete(id)) return;
        givenUp?.removeEventListener("abort", giveUp);
        if (error) this.#unreadable.noteGivenUp(id);
        else this.#unreadable.noteAnswered(id);
        if (request.mayStayOpen || error)
          request.closeTimer = setTimeout(() => stream.abort(), STREAM_END_MS).unref();
        if (error) reject(error);
        else resolve();
      };
      const giveUp = (): void => {
        this.#unreadable.noteGivenUp(id);
        end();
        stream.abort();
      };
      const onRequestStreamEnd = (): void => {
        if (this.#unanswered.has(id)) end(this.#streamError());
        clearTimeout(request.closeTimer);
      };
      const request: OpenRequest = { delivery, signal: stream.signal, mayStayOpen: true, end, giveUp };
      this.#unanswered.set(id, request);
      givenUp?.addEventListener("abort", giveUp);
      this.#inner.send(message, { ...options, requestSignal: stream.signal, onRequestStreamEnd }).catch(end);
    });
  }

  #find(id: RequestId | undefined): OpenRequest | undefined {
    return id === undefined ? undefined : this.#unanswered.get(id);
  }

  #deliver(message: JSONRPCMessage): void {
    this.#find(getResponseId(message))?.end();
    this.onmessage?.(message);
  }

  async #fetch(url: string | URL, init: DeliveredInit): Promise<Response> {
    const message = typeof init.body === "string" ? JSON.parse(init.body) : {};
    // Gateways route by this header, which the SDK sets only in the newer protocol.
    if (/^(?:initialize|notifications\/initialized)$/.test(message.method))
      init.headers.set("mcp-method", message.method);
    const id = getRequestId(message);
    const request = this.#find(id);
    const delivery = request?.delivery;
    // The SSE transport gives all requests one signal, on which Node's `fetch` would pile up its listeners.
    if (request) init.signal = request.signal;
    // A command that is ending does not wait out a rate limit.
    const isEnding = init.method === "DELETE" || message.method === CANCELLED;
    const send = (closer?: AbortSignal): Promise<Response> =>
      this.#sender[isEnding ? "send" : "sendWithRetry"](url, {
        ...init,
        ...(closer && { signal: AbortSignal.any([closer, init.signal ?? closer]) }),
        delivery,
      } as DeliveredInit).then((response) => normalizeRedirect(response, url));
    if (this.hasPerRequestStream && init.method === "GET") {
      if (!init.headers.has("last-event-id")) this.#sessionSignal = init.signal;
      if (init.signal === this.#sessionSignal) return this.#fetchSessionStream(init.headers, send);
    }

    const ping = (): Promise<void> =>
      this.#inner.send({ jsonrpc: "2.0", id: "stream-check", method: "ping" });
    const response = await (delivery ? this.#stream.awaitResponse(send(), delivery, ping) : send());
    if (request) request.mayStayOpen = isEventStream(response);
    const requestId = this.hasPerRequestStream ? id : undefined;
    if (requestId !== undefined && response.status === 202) await this.#expectAnswerOnStream(message.method);
    return this.#bodies.intercept(response, {
      requestId,
      lastEventId: init.headers.get("last-event-id"),
      onUnreadable: (error) => {
        if (requestId === undefined) this.#unreadable.add(error, this.#unanswered.keys());
        else if (request) request.end(error);
        else this.#fail(error);
      },
      onServerRequest: (serverId) => {
        if (delivery) delivery.serverRequestIds = [...(delivery.serverRequestIds ?? []), serverId];
      },
      onLateMessage: (late) => this.#deliver(late),
      onLateEnd: () => {
        if (request) request.mayStayOpen = false;
        clearTimeout(request?.closeTimer);
      },
    });
  }

  /**
   * Within a session the stream is always needed, as a server may ask its questions there. Without one it is opened
   * only on demand: it would take the only slot of a server that handles one request at a time.
   */
  async #fetchSessionStream(
    headers: Headers,
    send: (closer: AbortSignal) => Promise<Response>,
  ): Promise<Response> {
    const isNeeded = this.sessionId !== undefined || this.#stream.isWanted;
    const response = isNeeded ? await this.#stream.fetch(headers, send) : undefined;
    // The SDK takes a 405 to mean that there is no stream.
    if (!response) return new Response(null, { status: 405 });
    return this.#bodies.intercept(response, {
      lastEventId: headers.get("last-event-id"),
      isClosing: () => this.#closing !== undefined,
      onUnreadable: (error) => this.#unreadable.add(error, this.#unanswered.keys()),
      onStreamEnd: () => {
        if (this.#stream.response === response) this.#stream.response = undefined;
      },
    });
  }

  /** A few servers accept a request with a 202, and send its response on the GET stream. */
  async #expectAnswerOnStream(method: string): Promise<void> {
    const wasListening = this.#stream.isWanted;
    if (method === "initialize" || method === "server/discover" || !(await this.#stream.open())) {
      const message = `Server ${this.#name} accepted the request with HTTP 202, and has no stream to answer it on.`;
      throw new McpcmdError("MCP_PROTOCOL_ERROR", message);
    }
    // The answer may have come before the stream. As after a cut, a request that only reads is then sent again.
    if (!wasListening && method !== "tools/call") throw this.#streamError();
  }

  async #close(): Promise<void> {
    const terminating = Promise.allSettled(this.#cancellations).then(() => this.#inner.terminateSession?.());
    await waitAtMost(TERMINATE_MS, terminating);
    await this.#inner.close();
    // Exiting before a rotated refresh token is stored would sign the user out.
    await waitAtMost(TOKEN_REFRESH_MS, this.#sender.settled());
  }

  #fail(error: McpcmdError): void {
    this.failure ??= error;
    this.#inner.close();
  }

  #streamError(status?: number): McpcmdError {
    const how = status ? `could not be opened (HTTP ${status})` : "ended before the answer";
    return new McpcmdError("CONNECTION_LOST", `The stream from ${this.#name} ${how}.`);
  }
}
