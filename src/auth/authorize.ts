import { existsSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import type { HttpEndpoint } from "../registry/endpoint.ts";
import { credentialRefPath, grantSettingsOf } from "./identity.ts";
import type { Authorized, Send } from "./send.ts";

/** Signing in takes longer than this, so a request that follows a sign-in always uses it. */
const RECHECK_MS = 3;

/**
 * Wraps the requests to one MCP server so that they carry its credential. A server that needs none costs a file
 * check now and then: the keychain is not asked, and the token code is not loaded.
 */
export function authorize(plainSend: Send, endpoint: HttpEndpoint, environment: Environment): Authorized {
  const send = withHelper(plainSend, endpoint, environment);
  const settings = grantSettingsOf(endpoint);
  if (!settings) return { send: withFixedCredential(send, endpoint), settled: async () => {} };

  const refPath = credentialRefPath(endpoint, settings, environment);
  let signedIn: Promise<Authorized> | undefined;
  let hasConnected = false;
  let checkedAt = Number.NEGATIVE_INFINITY;

  const isSignedIn = (): boolean => {
    if (performance.now() - checkedAt < RECHECK_MS) return false;
    if (existsSync(refPath)) return true;
    checkedAt = performance.now();
    return false;
  };
  const sendAnonymously: Send = async (url, init) => {
    const response = await send(url, init);
    hasConnected ||= response.ok;
    if (response.status !== 401 && response.status !== 403) return response;
    if (hasConnected && response.status === 401)
      (await import("./challenge.ts")).recordLateChallenge(response, endpoint, environment);
    return (await import("./failures.ts")).handleRefusal(response, endpoint, { hasConnected });
  };
  // Like an `Authorization` header in the definition, one from the helper comes before a sign-in.
  const isAuthorizedByHelper = async (): Promise<boolean> =>
    (await (await import("./headers-helper.ts")).helperHeaders(endpoint, environment)).has("authorization");

  return {
    async send(url, init) {
      // Once a connection has used a token, it never goes back to anonymous requests.
      if (!signedIn && !endpoint.auth && !isSignedIn()) return sendAnonymously(url, init);
      if (!signedIn && endpoint.headersHelper && settings.type === "oauth" && (await isAuthorizedByHelper()))
        return sendAnonymously(url, init);
      signedIn ??= import("./with-tokens.ts").then(({ withTokens }) =>
        withTokens(send, endpoint, settings, environment),
      );
      return (await signedIn).send(url, init);
    },
    settled: async () => (await signedIn)?.settled(),
  };
}

/** Adds the headers that the definition's `headersHelper` prints, if it has one. */
function withHelper(send: Send, endpoint: HttpEndpoint, environment: Environment): Send {
  if (!endpoint.headersHelper) return send;
  return async (url, init) =>
    (await import("./headers-helper.ts")).withHelperHeaders(send, endpoint, environment)(url, init);
}

function withFixedCredential(send: Send, endpoint: HttpEndpoint): Send {
  const { auth } = endpoint;
  // A token that was read from a file often ends in a line break.
  const token = auth?.type === "bearer" ? auth.token.trim() : undefined;
  if (token !== undefined && !/^[ -~]+$/.test(token)) {
    const message = `Server ${endpoint.name}: the bearer token is empty, or holds a character that HTTP does not allow.`;
    throw new McpcmdError("CONFIG_INVALID", message);
  }
  if (token) endpoint.redactor.add({ secrets: [token] });
  return async (url, init) => {
    if (token) init.headers.set("authorization", `Bearer ${token}`);
    const response = await send(url, init);
    if (response.status !== 401) return response;
    await response.body?.cancel();
    throw (await import("./failures.ts")).fixedCredentialRefused(endpoint);
  };
}
