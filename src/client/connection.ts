import type { Environment } from "../base/environment.ts";
import type { ErrorCode, McpcmdError } from "../base/errors.ts";
import { type JsonObject, numberOf } from "../base/json.ts";
import type { Endpoint } from "../registry/endpoint.ts";

/**
 * What a server says about itself in the handshake.
 *
 * @example
 * const { protocolVersion, instructions }: ServerInfo = session.info;
 */
export interface ServerInfo {
  protocolVersion: string;
  serverInfo?: JsonObject;
  capabilities: JsonObject;
  instructions?: string;
}

/**
 * How far a call has come, as its server reports it.
 *
 * @example
 * await demo.tools.wait({ seconds: 2 }, { onProgress: ({ progress, total }) => console.error(progress, total) });
 */
export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/**
 * An elicitation: a form to fill in, or a page to visit.
 *
 * @example
 * const onInput = async ({ mode }: InputRequest) => ({ action: mode === "url" ? "decline" : "accept" }) as const;
 */
export interface InputRequest {
  mode: "form" | "url";
  message: string;
  requestedSchema?: JsonObject;
  url?: string;
}

/**
 * The answer to an {@link InputRequest}.
 *
 * @example
 * const answer: InputAnswer = { action: "accept", content: { name: "Ada" } };
 */
export interface InputAnswer {
  action: "accept" | "decline" | "cancel";
  content?: JsonObject;
}

/** The JSON-RPC response to a server's request. */
export type ClientResponse =
  { result: JsonObject } | { error: { code: number; message: string; data?: unknown } };

/** Responds to any request from a server, such as `elicitation/create` or `roots/list`. It never rejects. */
export type RequestHandler = (method: string, params: JsonObject) => Promise<ClientResponse>;

export interface RequestOptions {
  /** The only limit on a request. Its reason is what the request rejects with. */
  signal: AbortSignal;
  onProgress?: (progress: Progress) => void;
  onRequest?: RequestHandler;
  /** The called tool's schema, which says which arguments also travel as headers. */
  inputSchema?: unknown;
  /** A list gives the one page that was asked for, which is not kept. */
  singlePage?: boolean;
}

export interface ServerNotification {
  method: string;
  params: JsonObject;
}

export interface WatchOptions {
  signal: AbortSignal;
  /** The server has accepted the subscription. */
  onReady?: () => void;
  onUpdate: (update: JsonObject) => void;
}

/**
 * An open connection to one server, held by this process or by the keep-alive process. Only plain JSON crosses it,
 * and it rejects with nothing but `McpcmdError`. Logic that both kinds share belongs in `Session`.
 */
export interface Connection {
  readonly info: ServerInfo;
  /** Whether it stays open after this process has ended. */
  readonly isKept?: boolean;
  /** Why the connection is gone, once it is. Later requests reject at once, unsent. */
  readonly failure: McpcmdError | undefined;
  /** Gets the server's notifications, but for progress. A list's change is also reported if one may have been missed. */
  onNotification?: (notification: ServerNotification) => void;
  /** Asks the server to announce changes of its lists, if it needs a subscription for that. It never rejects. */
  followLists(): Promise<void>;
  /** The result as the server sent it. The pages of a list come joined, unless `singlePage` is set. */
  request(method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject>;
  /** The tools of this name, or all, from the last list. `undefined` if the list may have changed since. */
  recallTools(name?: string): Promise<JsonObject[] | undefined>;
  /** Follows one resource until the signal aborts or the server goes away. */
  watch(uri: string, options: WatchOptions): Promise<never>;
  /** Resolves when the processes or session that only this connection needed have ended. */
  close(): Promise<void>;
}

/** Opens a connection. If it rejects, it has left nothing running. */
export type Connector = (
  endpoint: Endpoint,
  environment: Environment,
  signal: AbortSignal,
) => Promise<Connection>;

export const MODERN_VERSION = "2026-07-28";

/** The key in `_meta` by which an older server's message names its task. */
export const RELATED_TASK = "io.modelcontextprotocol/related-task";

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";

export const defaultCapabilities = {
  elicitation: { form: { applyDefaults: true }, url: {} },
  extensions: { [TASKS_EXTENSION]: {} },
};

/** Whether a failure means that the server could not be reached or did not let us in, so that nothing ran. */
export function isAccessFailure(code: ErrorCode): boolean {
  return ["MCP_CONNECTION_FAILED", "AUTH_REQUIRED", "AUTH_FAILED", "KEYCHAIN_ERROR"].includes(code);
}

/** The list methods, each with the key of its items and the capability that announces it. */
export const lists = {
  "tools/list": { key: "tools", capability: "tools" },
  "prompts/list": { key: "prompts", capability: "prompts" },
  "resources/list": { key: "resources", capability: "resources" },
  "resources/templates/list": { key: "resourceTemplates", capability: "resources" },
  "skills/list": { key: "skills", capability: "resources" },
} as const;

export const TOOLS_CHANGED = "notifications/tools/list_changed";

/** For a list without a `ttlMs`. It limits the harm if a server fails to announce a change. */
export const TOOL_LIST_TTL_MS = 30_000;

/** How long a result may be used, if its server says so. */
export function ttlOf(result: JsonObject): number | undefined {
  const ms = numberOf(result.ttlMs);
  return ms === undefined ? undefined : Math.max(ms, 0);
}

export type ListMethod = keyof typeof lists;

export function isListMethod(method: string): method is ListMethod {
  return Object.hasOwn(lists, method);
}

/** The JSON-RPC error codes that mcpcmd sends or acts on. */
export const rpcCodes = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  headerMismatch: -32020,
  missingCapability: -32021,
} as const;

/** Whether the server speaks protocol 2026-07-28 or later, which has no sessions. */
export function isModern({ protocolVersion }: ServerInfo): boolean {
  return protocolVersion >= MODERN_VERSION;
}
