import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { waitAtMost } from "../../base/waiting.ts";
import type { RequestDelivery } from "./client-transport.ts";
import { isEventStream } from "./event-stream.ts";

/** How long a request, and then a ping, may go unanswered before the stream is suspected. */
const STALL_MS = 1000;
/** A ping that is answered this soon after the stream was closed was waiting for that. */
const RELEASE_MS = 500;

/**
 * The GET stream, on which a server older than 2026-07-28 sends what belongs to no request. The SDK opens it for
 * every server, and gives it up for good after a short outage. This decides when it is opened instead.
 */
export class SessionStream {
  /** The response, for as long as its stream is open. */
  response?: Response;
  readonly #name: string;
  readonly #start: (lastEventId: string) => void;
  readonly #onLost: (error: McpcmdError) => void;
  /** Whether the server has accepted the stream. Absent if none is open or being opened. */
  #opening?: PromiseWithResolvers<boolean>;
  #lastEventId = "";
  #wasEverOpen = false;
  #closer = new AbortController();
  /** Whether the open stream keeps the server from taking requests. It is absent until that is known. */
  #blocksRequests?: boolean;
  #isTesting = false;

  /** `start` has the SDK make the request, which then comes to `fetch`. */
  constructor(name: string, start: (lastEventId: string) => void, onLost: (error: McpcmdError) => void) {
    this.#name = name;
    this.#start = start;
    this.#onLost = onLost;
  }

  get isWanted(): boolean {
    return this.#opening !== undefined;
  }

  /** Resolves with whether there is a stream. */
  open(): Promise<boolean> {
    if (!this.#opening) {
      this.#opening = Promise.withResolvers();
      this.#start(this.#lastEventId);
    }
    return this.#opening.promise;
  }

  /** Tries again for a stream that was open once. */
  restore(): void {
    if (this.#wasEverOpen) this.open();
  }

  /**
   * Waits for a request's response. The stream may hold the only slot of a server that handles one request at a
   * time. So if the server answers neither the request nor a ping, the stream is closed, and stays so if that helped.
   */
  async awaitResponse(
    sending: Promise<Response>,
    delivery: RequestDelivery,
    ping: () => Promise<unknown>,
  ): Promise<Response> {
    if (this.#blocksRequests !== undefined) return sending;
    const streamBefore = this.response;
    // A request that waits for a token or a rate limit has not reached the server.
    const timer = setInterval(() => delivery.mayHaveArrived && this.#testForBlocking(ping), STALL_MS);
    const response = await sending.finally(() => clearInterval(timer));
    if (streamBefore && streamBefore === this.response && !this.#isTesting) this.#blocksRequests ??= false;
    return response;
  }

  /** Makes the SDK's request. Gives `undefined` if no stream comes of it, after which the SDK must not retry. */
  async fetch(
    headers: Headers,
    send: (signal: AbortSignal) => Promise<Response>,
  ): Promise<Response | undefined> {
    if (this.#blocksRequests) {
      const message = `Server ${this.#name} takes no request while its stream for notifications is open.`;
      return this.#lose(new McpcmdError("MCP_PROTOCOL_ERROR", message));
    }
    this.#closer = new AbortController();
    this.#opening ??= Promise.withResolvers();
    this.#lastEventId = headers.get("last-event-id") ?? "";
    const outcome = await send(this.#closer.signal).catch(toMcpcmdError);
    if (outcome instanceof McpcmdError) return this.#lose(outcome);
    const { ok, status, body } = outcome;
    // The SDK follows a redirect, and comes here again.
    if (status >= 300 && status < 400) return outcome;
    if (ok && isEventStream(outcome)) {
      this.response = outcome;
      this.#wasEverOpen = true;
      this.#opening?.resolve(true);
      return outcome;
    }
    body?.cancel().catch(() => {});
    // The server may have forgotten the event, but still take a new stream.
    if (status < 500) this.#lastEventId = "";
    const [code, problem] =
      ok || status === 405
        ? (["MCP_PROTOCOL_ERROR", "offers no stream"] as const)
        : (["CONNECTION_LOST", "did not open the stream"] as const);
    return this.#lose(
      new McpcmdError(code, `Server ${this.#name} ${problem} for its notifications (HTTP ${status}).`),
    );
  }

  async #testForBlocking(ping: () => Promise<unknown>): Promise<void> {
    if (!this.response || this.#isTesting || this.#blocksRequests !== undefined) return;
    this.#isTesting = true;
    let isAnswered = false;
    const pinging = Promise.allSettled([ping()]).then(() => {
      isAnswered = true;
    });
    await waitAtMost(STALL_MS, pinging);
    if (isAnswered) this.#blocksRequests = false;
    else {
      // The SDK asks for the stream again after a second, which suits a server that was only busy.
      this.#closer.abort();
      await waitAtMost(RELEASE_MS, pinging);
      if (isAnswered) this.#blocksRequests = true;
    }
    this.#isTesting = false;
  }

  #lose(error: McpcmdError): undefined {
    this.#opening?.resolve(false);
    this.#opening = undefined;
    this.#onLost(error);
  }
}
