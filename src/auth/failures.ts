import { McpcmdError } from "../base/errors.ts";
import { asObject, type JsonObject } from "../base/json.ts";
import { remediation } from "../base/shell.ts";
import { isUrl } from "../registry/ad-hoc.ts";
import type { HttpEndpoint } from "../registry/endpoint.ts";
import { GATEWAY_REALM, parseChallenge } from "./challenge.ts";
import type { Credential } from "./credential.ts";
import { bareUrl } from "./identity.ts";

const EXCERPT_CHARACTERS = 300;

type NamedUrl = Pick<HttpEndpoint, "name" | "url">;

/** The arguments of the command that signs in to a server with these further scopes. */
export function loginArguments({ name, url }: NamedUrl, scopes: readonly string[]): string[] {
  const server = isUrl(name) ? bareUrl(url) : name;
  return ["auth", "login", server, ...scopes.flatMap((scope) => ["--scope", scope])];
}

/** `reason` continues a sentence that starts with the server's name. */
export function loginRequired(endpoint: HttpEndpoint, reason: string, scopes: string[] = []): McpcmdError {
  return new McpcmdError("AUTH_REQUIRED", `Server ${endpoint.name} ${reason}.`, {
    ...remediation(...loginArguments(endpoint, scopes)),
    ...(scopes.length > 0 && { scopes }),
  });
}

/** Used even for an unreachable authorization server, since a connection error would cause a failover. */
export function authFailed(endpoint: HttpEndpoint, message: string, details?: JsonObject): McpcmdError {
  const text = `Server ${endpoint.name}: ${endpoint.redactor.message(message)}`;
  return new McpcmdError("AUTH_FAILED", text, details);
}

/** `why` continues a sentence that starts with the setting's name. */
export function invalidSetting(server: string, setting: string, why: string): McpcmdError {
  return new McpcmdError("CONFIG_INVALID", `Server ${server}: ${setting} ${why}`);
}

/** An OAuth error response (RFC 6749, section 5.2) in a few words, if `body` is one. */
export function describeOAuthError(body: unknown, { redactor }: HttpEndpoint): string | undefined {
  const { error, error_description: description } = asObject(body);
  if (typeof error !== "string") return undefined;
  const text = typeof description === "string" && description ? `${error}: ${description}` : error;
  return redactor.message(text).replace(/\s+/g, " ").slice(0, EXCERPT_CHARACTERS);
}

/** The setting that helps if an OAuth error response blames one of the request's parameters. */
export function adviseOnParameters({
  error,
  error_description: description,
}: JsonObject): string | undefined {
  const text = `${error} ${description}`;
  if (error === "invalid_scope") return "Check auth.scopes. Scopes from --scope last until auth logout.";
  if (/dpop/i.test(text))
    return "If it demands DPoP, set auth.dpop to true. If it is set, check this machine's clock.";
  if (/invalid_target|\bresource\b(?! owner)/i.test(text))
    return "Set auth.resource to the resource that it expects, or to false to send none.";
  if (/audience|parameter/i.test(text) && error !== "invalid_grant" && error !== "invalid_client")
    return "Give any further parameter that it needs in auth.params.";
  return undefined;
}

/**
 * Throws the error for a 401 or 403, but gives back a 403 that is not about scopes. `sent` is the request's token.
 * `hasConnected` says that the server accepted an earlier request without one.
 */
export async function handleRefusal(
  response: Response,
  endpoint: HttpEndpoint,
  { sent, hasConnected }: { sent?: Credential; hasConnected?: boolean },
): Promise<Response> {
  const { error, realm, resourceMetadata, scopes } = parseChallenge(response);
  if (response.status === 403 && error !== "insufficient_scope") return response;
  await response.body?.cancel();
  if (sent) throw tokenRefused(endpoint, response.status, sent, scopes);
  const advice = isUrl(endpoint.name)
    ? "pass --header 'Authorization: Bearer TOKEN'"
    : 'put {"Authorization": "Bearer ${TOKEN}"} under "headers" in its definition';
  if (realm === GATEWAY_REALM) {
    const message = `Server ${endpoint.name} wants the token of its "mcpcmd serve", so ${advice}.`;
    throw new McpcmdError("AUTH_REQUIRED", message);
  }
  // A challenge that points to no metadata may come from either kind of server.
  const otherwise =
    resourceMetadata || scopes.length > 0 ? "" : `. If it takes a fixed token instead, ${advice}`;
  // A login finds the scopes for connecting by itself, but not those that only a later request needs.
  throw loginRequired(endpoint, `wants you to sign in${otherwise}`, hasConnected ? scopes : []);
}

function tokenRefused(endpoint: HttpEndpoint, status: number, sent: Credential, scopes: string[]): Error {
  const isMachine = sent.settingsHash !== undefined;
  const lacking = scopes.filter((scope) => !sent.scopes.includes(scope));
  if (status === 401) {
    if (!isMachine)
      return loginRequired(endpoint, "refused the stored sign-in", lacking.length > 0 ? scopes : []);
    const { issuer } = sent.authority;
    return authFailed(endpoint, `it refused a new token from ${issuer}. Check the client's rights there.`, {
      httpStatus: status,
    });
  }
  if (lacking.length === 0) {
    const message = "it wants more scope, but names none that the token lacks. Check the account's rights.";
    return authFailed(endpoint, message);
  }
  const reason = `wants the scope ${lacking.join(" and ")}`;
  if (isMachine) return authFailed(endpoint, `it ${reason}. Add that to auth.scopes.`);
  return loginRequired(endpoint, reason, scopes);
}

/** The error for a 401 from a server whose definition has a fixed credential, or the auth type `none`. */
export function fixedCredentialRefused(endpoint: HttpEndpoint): McpcmdError {
  if (endpoint.auth?.type === "none") {
    const message = `Server ${endpoint.name} wants a credential, but its auth.type is "none". Set another type.`;
    return new McpcmdError("AUTH_REQUIRED", message);
  }
  const what = endpoint.auth ? "bearer token" : "Authorization header";
  const message = `it refused the configured ${what} (HTTP 401). Check that it is right and has not expired.`;
  return authFailed(endpoint, message, { httpStatus: 401 });
}

/** The setting that may help with a network error of this code. A server refuses a client's certificate by hanging up. */
export function tlsAdvice(code: string, { url, tls }: HttpEndpoint): string | undefined {
  if (/CERT|SIGN/.test(code) && !/ALERT/i.test(code))
    return "To trust a private authority, set tls.ca or NODE_EXTRA_CA_CERTS.";
  if (!url.startsWith("https:") || !/ALERT|EPROTO|RESET|CLOSED|EPIPE|SOCKET/i.test(code)) return undefined;
  return tls?.cert
    ? "Check that it accepts the client certificate in tls.cert."
    : "If it wants a client certificate, set tls.cert and tls.key.";
}
