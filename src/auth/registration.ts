import { isHttpsUrl } from "@modelcontextprotocol/client";
import { version } from "../base/version.ts";
import { type Account, keepSecret } from "./account.ts";
import type { Registration } from "./credential.ts";
import { authFailed, invalidSetting } from "./failures.ts";
import { requestJson, requestRefused, secureUrl, textIn } from "./http.ts";
import type { OAuthSettings } from "./identity.ts";
import type { ServerMetadata } from "./metadata.ts";

const PREFERRED_METHODS = ["none", "client_secret_basic", "client_secret_post"];

/**
 * Gets a client for a definition that names none: a metadata document, or else a dynamic registration (RFC 7591).
 * Each sign-in registers again, since a server that has forgotten a client says so only in the browser.
 */
export async function register(
  account: Account<OAuthSettings>,
  metadata: ServerMetadata,
  redirectUri: string,
  scopes: readonly string[],
): Promise<Registration> {
  const { endpoint, settings } = account;
  const { clientMetadataUrl } = settings;
  if (clientMetadataUrl !== undefined && !isHttpsUrl(clientMetadataUrl))
    throw invalidSetting(endpoint.name, "auth.clientMetadataUrl", "must be an HTTPS URL with a path.");
  if (clientMetadataUrl && metadata.client_id_metadata_document_supported)
    return { clientId: clientMetadataUrl };

  const alternative = metadata.client_id_metadata_document_supported
    ? "Or host a client metadata document, and set auth.clientMetadataUrl."
    : "If the server takes a fixed token, set bearerTokenEnvVar instead.";
  const advice = `Register a client with ${metadata.issuer} for the redirect URI http://localhost:PORT/callback, and set auth.clientId and auth.callbackPort. ${alternative}`;
  if (!metadata.registration_endpoint) {
    throw authFailed(endpoint, `its authorization server does not register clients by itself. ${advice}`);
  }
  const offered = metadata.token_endpoint_auth_methods_supported;
  const url = secureUrl(account, metadata.registration_endpoint, "its registration endpoint");
  const body = JSON.stringify({
    client_name: "mcpcmd",
    software_version: version,
    application_type: "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: PREFERRED_METHODS.find((method) => offered.includes(method)),
    scope: scopes.join(" ") || undefined,
  });
  const headers = { "content-type": "application/json" };
  const response = await requestJson(account, url, { method: "POST", headers, body });
  const clientId = textIn(response.body, "client_id");
  const clientSecret = textIn(response.body, "client_secret");
  if (response.status >= 300 || !clientId)
    throw requestRefused(account, response, "register mcpcmd as a client", advice);
  keepSecret(account, clientSecret);
  return { clientId, clientSecret, authMethod: textIn(response.body, "token_endpoint_auth_method") };
}
