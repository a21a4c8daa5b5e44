/** The line between the side that faces clients (`clients/`) and whatever answers them, such as the gateway. */
import { McpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import type { RequestHandler, ServerInfo } from "../client/connection.ts";

export type Notify = (method: string, params?: JsonObject) => void;

/** One request of a client, of either protocol era and over either transport. */
export interface ClientCall {
  /** The same object for all calls of one connection or session. */
  client: { readonly isConnected: boolean };
  isModern: boolean;
  capabilities: JsonObject;
  /** The least severe log messages that the client wants, if it has said. */
  logLevel?: string;
  signal: AbortSignal;
  /** Sends a notification that belongs to this call. */
  notify: Notify;
  /** Asks the client, for example for input. What it has no capability for is declined. */
  ask: RequestHandler;
}

export interface Responder {
  /** What a client is told when it connects. */
  introduce(): Promise<Omit<ServerInfo, "protocolVersion">>;
  /** Answers any request but the handshake, `ping` and subscriptions. To send an error, reject with `rpcError`. */
  respond(method: string, params: JsonObject, call: ClientCall): Promise<JsonObject>;
  /** Says which of a tool's arguments must also come as `Mcp-Param` headers. */
  inputSchemaOf?(tool: string): Promise<unknown>;
  /** Reports a resource's changes to `onNotification` until the signal aborts. Resolves once it has begun. */
  watch(uri: string, signal: AbortSignal): Promise<void>;
  /** Set by the side that faces clients. It takes the notifications that belong to no call. */
  onNotification?: Notify;
}

export function rpcError(code: number, message: string, data?: unknown): McpcmdError {
  return new McpcmdError("MCP_PROTOCOL_ERROR", message, { rpc: { code, data } });
}

/** A failure in words for a model, which cannot run the repair itself. */
export function describeFailure({ code, message, details }: McpcmdError): string {
  const lines = [
    `${message} [${code}]`,
    details.outcome === "unknown" && "The call was sent and may have run. It was not sent again.",
    details.remediation && `Ask the user to run: ${details.remediation.command}`,
  ];
  return lines.filter(Boolean).join("\n");
}
