import { type Account, keepSecret } from "./account.ts";
import { authFailed, invalidSetting } from "./failures.ts";
import { requestJson, secureUrl, textIn } from "./http.ts";
import type { WorkloadSettings } from "./identity.ts";

/** The OIDC token that a job's platform gives it. `audience` is for a platform that issues one on request. */
export async function readWorkloadToken(
  account: Account<WorkloadSettings>,
  audience: string,
): Promise<string> {
  const { endpoint, settings } = account;
  const written = settings.tokenFile
    ? (await import("./certificates.ts")).readSetting(endpoint.name, "auth.tokenFile", settings.tokenFile)
    : (settings.token ?? (await requestFromGitHub(account, settings.audience ?? audience)));
  const token = written.trim();
  keepSecret(account, token);
  // Anything else is some other secret or file, which must not leave this machine.
  if (/^[\w-]+\.[\w-]+\.[\w-]+$/.test(token)) return token;
  const why = "is empty or is not a JWT. Check auth.token or auth.tokenFile.";
  throw invalidSetting(endpoint.name, "the job's token", why);
}

async function requestFromGitHub(account: Account, audience: string): Promise<string> {
  const { endpoint, environment } = account;
  const { ACTIONS_ID_TOKEN_REQUEST_URL: address, ACTIONS_ID_TOKEN_REQUEST_TOKEN: secret } =
    environment.variables;
  const advice =
    'In GitHub Actions, give the job "permissions: id-token: write". Elsewhere, set auth.token or auth.tokenFile.';
  if (!address || !secret) throw authFailed(endpoint, `this job has no OIDC token. ${advice}`);
  keepSecret(account, secret);
  const url = secureUrl(account, address, "ACTIONS_ID_TOKEN_REQUEST_URL");
  url.searchParams.set("audience", audience);
  const { status, body } = await requestJson(account, url, {
    headers: { authorization: `Bearer ${secret}` },
  });
  const token = textIn(body, "value");
  if (token) return token;
  throw authFailed(endpoint, `GitHub Actions gave no OIDC token (HTTP ${status}). ${advice}`);
}
