/**
 * The SDK validates results against the spec: it drops unknown fields, and throws away a whole list or a
 * finished call over one odd item. So each result is wrapped in a result type of our own, which the SDK
 * hands over untouched. That also spares it building several hundred schemas at start-up.
 */
import type {
  JSONRPCErrorResponse,
  JSONRPCMessage,
  RequestId,
  StandardSchemaV1,
} from "@modelcontextprotocol/client";
import { McpcmdError, messageOf, tryOrUndefined } from "../../base/errors.ts";
import {
  asObject,
  isObject,
  type JsonObject,
  numberOf,
  parseJsonIfValid,
  plainNumber,
  toText,
  withPlainNumbers,
} from "../../base/json.ts";
import { redactUrls } from "../../base/redaction/redact.ts";
import type { Redactor } from "../../base/redaction/redactor.ts";

export const VERBATIM = "mcpcmd/verbatim";
export const CANCELLED = "notifications/cancelled";
/** A response's own ID stands before or after its result. */
const LEADING_ID =
  /^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*"?(\d+)"?,\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"/;
const TRAILING_ID = /"id":\s*"?(\d+)"?\s*(?:,\s*"jsonrpc":\s*"2\.0"\s*)?\}\s*$/;
const RESULT_FIRST = /^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"/;
const NOTIFICATION_START = /^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"method":\s*"notifications\//;
const ID_CHARACTERS = 200;
const EXCERPT_CHARACTERS = 300;
const SEARCHED_CHARACTERS = 20_000;

/** A schema with which the SDK passes an object on as it is. */
export const anyObject: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": { version: 1, vendor: "mcpcmd", validate: (value) => ({ value: asObject(value) }) },
};

/**
 * The JSON-RPC messages in a line, body or event, with exact numbers and wrapped results. A response that
 * names no request is taken to answer `requestId`.
 */
export function readMessages(text: string, server: string, requestId?: RequestId): JSONRPCMessage[] {
  let parsed: unknown;
  try {
    parsed = parseJsonIfValid(text, `A message from ${server}`);
  } catch (error) {
    return answerForUnreadable(text, error);
  }
  if (parsed === undefined && findAnsweredId(text) !== undefined)
    return answerForUnreadable(text, findJsonError(text, server));
  return (Array.isArray(parsed) ? parsed : [parsed])
    .filter(isMessage)
    .map((message) => normalizeMessage(message, requestId) as JSONRPCMessage);
}

/**
 * An answer that cannot be read fails only its own request, and a notification fails none. Throws the error if the
 * text, which may be only the start of a message, does not say which request that is.
 */
export function answerForUnreadable(text: string, error: unknown): JSONRPCMessage[] {
  if (NOTIFICATION_START.test(text)) return [];
  const id = findLeadingId(text) ?? findAnsweredId(text);
  if (id === undefined) throw error;
  return [failedResponse(id, error)];
}

/** As `answerForUnreadable`, for a response that is not JSON. If that were skipped as noise, its call would hang. */
export function answerForInvalidJson(text: string, server: string): JSONRPCMessage[] {
  const looksLikeResponse =
    text.includes('"jsonrpc"') && /"(?:result|error)"/.test(text) && text.trimEnd().endsWith("}");
  const error = looksLikeResponse && findJsonError(text, server);
  return error ? answerForUnreadable(text, error) : [];
}

/** A response whose request then fails with this error. */
export function failedResponse(id: RequestId, error: unknown): JSONRPCMessage {
  return { jsonrpc: "2.0", id, result: { resultType: VERBATIM, value: error } };
}

/** The ID of a response that names it before its result. */
export function findLeadingId(text: string): number | undefined {
  const match = LEADING_ID.exec(text);
  return match?.[0].includes('"jsonrpc"') ? Number(match[1]) : undefined;
}

/** Says why a response is not JSON, as when it holds `NaN`, which Python writes. */
function findJsonError(text: string, server: string): McpcmdError | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    const message = `Server ${server} sent an answer that is not valid JSON (${messageOf(error)}).`;
    return new McpcmdError("MCP_PROTOCOL_ERROR", message).causedBy(error);
  }
}

/** The JSON-RPC error in the body of an HTTP error, if it has one. */
export function readErrorMessage(body: string): JSONRPCErrorResponse["error"] | undefined {
  return tryOrUndefined(() => readMessages(body, "the server"))?.find((message) => "error" in message)?.error;
}

/** The ID of a whole response that cannot be parsed. */
function findAnsweredId(text: string): number | undefined {
  const [start, end] = [text.slice(0, ID_CHARACTERS), text.slice(-ID_CHARACTERS)];
  if (!`${start}${end}`.includes('"jsonrpc"') || !end.trimEnd().endsWith("}")) return undefined;
  const match = RESULT_FIRST.test(start) ? TRAILING_ID.exec(end) : LEADING_ID.exec(start);
  return match ? Number(match[1]) : undefined;
}

/** A response that lacks its `jsonrpc` is known by having nothing else but an ID and an outcome, as no log line has. */
function isMessage(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  if (value.jsonrpc !== undefined) return Number(toText(value.jsonrpc)) === 2;
  const { id, result, error, ...others } = value;
  return id !== undefined && isObject(result ?? error) && Object.keys(others).length === 0;
}

/** The ID of a message that expects a response. */
export function getRequestId(message: JSONRPCMessage): RequestId | undefined {
  return "method" in message && "id" in message ? message.id : undefined;
}

/** The ID of the request that a message answers. Some servers send a number back as a string. */
export function getResponseId(message: JSONRPCMessage): RequestId | undefined {
  if ("method" in message || message.id === undefined) return undefined;
  return typeof message.id === "string" && /^\d+$/.test(message.id) ? Number(message.id) : message.id;
}

/**
 * Messages are rebuilt, because the SDK ignores one with an odd key, such as `"error": null`. Whatever the
 * SDK reads itself gets plain numbers.
 */
function normalizeMessage(message: JsonObject, requestId?: RequestId): JsonObject {
  const { method, params, result, error } = message;
  const jsonrpc = "2.0";
  if (method === "notifications/progress")
    return { jsonrpc, method, params: normalizeProgress(asObject(params)) };
  if (typeof method === "string" && result === undefined && !error) {
    const id = message.id ?? undefined;
    return withPlainNumbers({
      jsonrpc,
      method,
      ...(id !== undefined && { id }),
      ...(isObject(params) && { params }),
    });
  }
  const id = plainNumber(message.id) ?? requestId;
  if (error) return { jsonrpc, id, error: normalizeError(error) };
  // The SDK reads two kinds of result itself: those of its probe and subscriptions, and requests for input.
  const isReadBySdk = Number.isNaN(Number(id)) || asObject(result).resultType === "input_required";
  if (isReadBySdk) return { jsonrpc, id, result: withPlainNumbers(asObject(result)) };
  return { jsonrpc, id, result: { resultType: VERBATIM, value: result } };
}

function normalizeError(error: unknown): JsonObject {
  const { code, message, data } = asObject(error);
  return {
    code: Number.isSafeInteger(numberOf(code)) ? numberOf(code) : 0,
    message: toText(message ?? error),
    data,
  };
}

/** The SDK would drop a notification with `"total": null`, and a call that is at work would then time out. */
function normalizeProgress({ progressToken, progress, total, message }: JsonObject): JsonObject {
  return {
    progressToken: plainNumber(progressToken),
    progress: Number(toText(progress)) || 0,
    total: Number(toText(total)) || undefined,
    message: typeof message === "string" ? message : undefined,
  };
}

/** The start of a body, for a message. It is redacted first, as a secret that is cut in two would not be found. */
export function excerpt(body: string, redactor: Redactor): string {
  const start = redactor.message(body).slice(0, SEARCHED_CHARACTERS);
  const page =
    /^\s*</.test(start) &&
    `a web page, "${/<(?:title|h1|pre)[^<>]*>(?!Error<)([^<]+)/i.exec(start)?.[1] ?? "untitled"}"`;
  return redactUrls(page || start)
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, EXCERPT_CHARACTERS);
}
