import type {
  JSONRPCMessage,
  RequestId,
  Transport,
  TransportSendOptions,
} from "@modelcontextprotocol/client";
import type { McpcmdError } from "../../base/errors.ts";

/** Follows one request, to tell whether the server may have run it, and what the server has asked for it. */
export interface RequestDelivery {
  readonly signal: AbortSignal;
  mayHaveArrived: boolean;
  /** The requests that the server has made on this request's own stream. */
  serverRequestIds?: RequestId[];
}

/** The SDK's transport interface, with what mcpcmd needs beyond it. */
export abstract class ClientTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  onerror?: Transport["onerror"];
  /** Why the transport broke. The SDK would only say "connection closed". */
  failure?: McpcmdError;
  /** Changes when the notification stream ends or reconnects, since notifications may have been lost. */
  abstract readonly notificationStream: object | undefined;
  /** Called when no notification can arrive any more, until `listen` is called again. */
  onStreamLost?: (error: McpcmdError) => void;
  /** The requests to follow, by `relatedRequestId`: an option that the SDK passes on to `send` unread. */
  readonly deliveries = new Map<unknown, RequestDelivery>();
  abstract readonly sessionId: string | undefined;

  abstract start(): Promise<void>;
  abstract send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void>;
  abstract close(): Promise<void>;

  /** The signal of the request on whose stream the server has made this request, if it came on one. */
  findCallSignal(serverRequestId: RequestId): AbortSignal | undefined {
    const deliveries = [...this.deliveries.values()];
    return deliveries.findLast(({ serverRequestIds }) => serverRequestIds?.includes(serverRequestId))?.signal;
  }

  /** Makes sure that notifications which belong to no request can arrive. */
  async listen(): Promise<void> {}

  /** Ends the server's process tree or session. */
  disconnect(): Promise<void> {
    return this.close();
  }

  /** The server's last lines on stderr, as a paragraph to append to a message. */
  stderrTail(): string {
    return "";
  }
}
