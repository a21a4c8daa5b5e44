import type { TapEvent } from "../base/environment.ts";
import { type ErrorJson, McpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import type { SecretSources } from "../base/redaction/redactor.ts";
import type { ClientResponse, Progress, ServerInfo, ServerNotification } from "../client/connection.ts";
import type { Endpoint } from "../registry/endpoint.ts";

/** A command's claim on a connection. */
export interface Lease {
  serverId: string;
  /** Its redactor does not survive JSON, so the daemon makes a new one from `open`'s `secrets`. */
  endpoint: Endpoint;
  /** How long to keep the connection after the command has ended. */
  idleMs: number;
  /** Where a stdio server is defined, and its definition there, by which an edit is noticed. */
  origin?: { place: string; text: string };
  /** For a named session. `key` stands in for the connection's key, and `folder` is the command's own. */
  session?: { name: string; key: string; folder: string };
}

export interface ConnectionStatus {
  server: string;
  serverId: string;
  session?: string;
  /** The folder of the command that opened it in that session. */
  sessionFolder?: string;
  transport: Endpoint["transport"];
  cwd?: string;
  status: "starting" | "open" | "lost";
  /** The commands that are using it now. */
  clients: number;
  openedAt: string;
  idleSeconds: number;
}

export interface DaemonStatus {
  pid: number;
  version: string;
  socket: string;
  startedAt: string;
  memoryBytes: number;
  connections: ConnectionStatus[];
}

/**
 * What a command can ask of the daemon. One socket opens one connection, and closing the socket releases it.
 * An upgrade depends on every version reading `open`'s `version` and answering "retired" alike.
 */
export type DaemonRequest =
  | { type: "open"; version: string; lease: Lease; secrets: SecretSources; handles: Handles<"debug" | "tap"> }
  | {
      type: "request";
      method: string;
      params: JsonObject;
      inputSchema: unknown;
      singlePage?: boolean;
      handles: RequestHandles;
    }
  /**
   * A whole call, with the lookup of its server. It needs no `open`. `ready` says that the daemon has accepted it,
   * which it does only until the time `acceptBy`. An `update` names the server before the call is sent.
   */
  | { type: "call"; version: string; mountNamespace?: string; acceptBy: number; call: unknown }
  | { type: "recall"; name?: string }
  | { type: "follow-lists" }
  | { type: "watch"; uri: string }
  | { type: "status" }
  | { type: "stop"; server?: string };

/** Which kinds of event the command has a handler for. No others are sent to it. */
type Handles<Event extends string> = Record<Event, boolean>;
type RequestHandles = Handles<"progress" | "requests">;

export interface DaemonResults {
  /** `cwd` is where a program runs, which in a session may not be where this command would start it. */
  open: { info: ServerInfo; cwd?: string } | "retired";
  request: JsonObject;
  call: { result: JsonObject; secrets: SecretSources } | "declined";
  recall: JsonObject[] | undefined;
  "follow-lists": undefined;
  watch: never;
  status: DaemonStatus;
  /** The names of the servers that were closed. */
  stop: string[];
}

/** `timeLeftMs` is how long the command will wait for the reply. JSON turns an infinite time into `null`. */
export type ClientMessage =
  | (DaemonRequest & { id: number; timeLeftMs: number | null })
  | { type: "cancel"; id: number; reason: PackedError }
  | { type: "response"; key: number; response: ClientResponse };

/** `id` names the command's request that a message belongs to. */
export type DaemonMessage =
  | { type: "progress"; id: number; progress: Progress }
  | { type: "server-request"; id: number; key: number; method: string; params: JsonObject }
  | { type: "ready"; id: number }
  | { type: "update"; id: number; update: JsonObject }
  | { type: "result"; id: number; result: unknown }
  | { type: "error"; id: number; error: PackedError }
  /** The connection is gone for good. */
  | { type: "failure"; error: PackedError }
  /** Tokens that the daemon has obtained, which the command must keep out of its messages too. */
  | { type: "secrets"; secrets: string[] }
  | { type: "notification"; notification: ServerNotification }
  | { type: "tap"; event: TapEvent }
  | { type: "notice" | "debug"; text: string };

export type PackedError = ErrorJson & { data?: unknown };

export function packError(error: McpcmdError): PackedError {
  return { ...error.toJSON(), data: error.data };
}

export function unpackError({ code, message, data, ...details }: PackedError): McpcmdError {
  return new McpcmdError(code, message, details, data);
}
