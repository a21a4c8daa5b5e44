import type { Environment } from "../base/environment.ts";
import { toMcpcmdError, tryOrUndefined } from "../base/errors.ts";
import { asObject, parseJsonIfValid } from "../base/json.ts";
import { limits } from "../base/limits.ts";
import { Deadline, untilAborted } from "../base/waiting.ts";
import { readTextIfPresent, writeAtomically } from "../platform/files.ts";
import type { HttpEndpoint } from "../registry/endpoint.ts";
import type { Account } from "./account.ts";
import { scopeList } from "./credential.ts";
import { lateChallengePath } from "./identity.ts";
import { type Send, withinOrigin } from "./send.ts";

const TIMEOUT_MS = 30_000;
const PARAMETER = /(?<![\w-])([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))/g;

/** The realm in the challenge of mcpcmd's own gateway, which takes one fixed token and has no sign-in. */
export const GATEWAY_REALM = "mcpcmd";

/** What a server's `WWW-Authenticate` header asks for. */
export interface Challenge {
  error?: string;
  realm?: string;
  scopes: string[];
  resourceMetadata?: string;
  /** The server offers DPoP, and no bearer tokens. */
  needsDpop: boolean;
  isUnauthorized: boolean;
}

// The SDK's parser fails unless the Bearer challenge comes first, and wrongly matches inside quoted text.
export function parseChallenge({ headers, status }: Response): Challenge {
  const header = headers.get("www-authenticate") ?? "";
  const schemes = header.replace(PARAMETER, "");
  const parameters = new Map<string, string | undefined>();
  for (const [, name = "", quoted, bare] of header.matchAll(PARAMETER))
    parameters.set(name.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? bare);
  return {
    error: parameters.get("error"),
    realm: parameters.get("realm"),
    scopes: scopeList(parameters.get("scope")),
    resourceMetadata: parameters.get("resource_metadata"),
    needsDpop: /\bdpop\b/i.test(schemes) && !/\bbearer\b/i.test(schemes),
    isUnauthorized: status === 401,
  };
}

/** Keeps what a login needs from a 401 that came only after connecting. Its scopes are in the login command. */
export function recordLateChallenge(
  response: Response,
  endpoint: HttpEndpoint,
  environment: Environment,
): void {
  const { resourceMetadata, needsDpop, isUnauthorized } = parseChallenge(response);
  // An address may repeat the server's own query, which can be a secret.
  const text = endpoint.redactor.message(JSON.stringify({ resourceMetadata, needsDpop, isUnauthorized }));
  tryOrUndefined(() => writeAtomically(lateChallengePath(endpoint, environment), text));
}

/** Gets the server's challenge with a request that has no token, changes nothing and opens no session. */
export async function requestChallenge(send: Send, { endpoint, environment }: Account): Promise<Challenge> {
  const deadline = new Deadline(environment.signal, TIMEOUT_MS, `Server ${endpoint.name} did not answer`);
  const { signal } = deadline;
  const probe = async (method: string, body?: string): Promise<Response> => {
    const headers = new Headers({ accept: "application/json, text/event-stream" });
    if (body) headers.set("content-type", "application/json");
    const sent = withinOrigin(send, endpoint.url, { method, headers, body, signal });
    const response = await untilAborted(sent, signal);
    await response.body?.cancel();
    return response;
  };
  try {
    const listing = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list", params: {} });
    const posted = endpoint.transport === "http" ? await probe("POST", listing) : undefined;
    const acceptsPost = posted && posted.status !== 404 && posted.status !== 405;
    const challenge = parseChallenge(acceptsPost ? posted : await probe("GET"));
    if (challenge.isUnauthorized) return challenge;
    const late = readTextIfPresent(lateChallengePath(endpoint, environment), limits.manifestBytes);
    return { ...challenge, ...asObject(late && parseJsonIfValid(late, "A challenge")) };
  } catch (thrown) {
    // Only the probe was lost. The caller's own request was never sent, so its outcome is not in doubt.
    const error = toMcpcmdError(thrown);
    throw error.code === "CONNECTION_LOST" ? error.with({ code: "MCP_CONNECTION_FAILED" }) : error;
  } finally {
    deadline.dispose();
  }
}
