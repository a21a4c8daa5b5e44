import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { fingerprint } from "../base/fingerprint.ts";
import { parseJsonIfValid } from "../base/json.ts";
import { limits } from "../base/limits.ts";
import { namesIn, readTextIfPresent } from "../platform/files.ts";
import { isUrl } from "../registry/ad-hoc.ts";
import type { Auth } from "../registry/config-schema.ts";
import { type Endpoint, type HttpEndpoint, hasAuthorization } from "../registry/endpoint.ts";
import { credentialRefFolder } from "./ref-folder.ts";

export type OAuthSettings = Extract<Auth, { type: "oauth" }>;
export type IdpSettings = NonNullable<OAuthSettings["idp"]>;
export type WorkloadSettings = Extract<Auth, { type: "workload_identity" }>;
export type MachineSettings =
  Extract<Auth, { type: "client_credentials" | "private_key_jwt" }> | WorkloadSettings;
/** The auth types whose tokens come from an authorization server. */
export type GrantSettings = OAuthSettings | MachineSettings;

const credentialRefSchema = v.object({
  version: v.literal(1),
  /** New with every sign-in. */
  id: v.string(),
  server: v.string(),
  type: v.picklist(["oauth", "client_credentials", "private_key_jwt", "workload_identity"]),
  issuer: v.string(),
  /** The configured client, so that the sign-in can be revoked when its definition is gone. */
  clientId: v.optional(v.string()),
  /** The scopes that logins have added to the usual ones. */
  addedScopes: v.optional(v.array(v.string())),
  /** The credential's name in the keychain. */
  entry: v.string(),
});

/** A file that points to a credential in the keychain, so that a server without one never asks it. It holds no secret. */
export type CredentialRef = v.InferOutput<typeof credentialRefSchema>;
type FoundRef = CredentialRef & { path: string };

/** Identifies the current sign-in to a server. It changes with every login and logout, and is not secret. */
export function currentSignInId(endpoint: Endpoint, environment: Environment): string | undefined {
  if (endpoint.transport === "stdio") return undefined;
  const settings = grantSettingsOf(endpoint);
  // With other auth types, the definition itself identifies the caller.
  if (settings?.type !== "oauth") return undefined;
  return readCredentialRef(credentialRefPath(endpoint, settings, environment))?.id;
}

/** Whether connecting may wait for the keychain, an authorization server or a headers helper. */
export function fetchesTokens(endpoint: Endpoint, environment: Environment): boolean {
  if (endpoint.transport === "stdio") return false;
  if (endpoint.headersHelper) return true;
  const settings = grantSettingsOf(endpoint);
  if (settings?.type !== "oauth") return settings !== undefined;
  return currentSignInId(endpoint, environment) !== undefined;
}

/** A server with no `auth` counts as `oauth`, unless its definition brings an `Authorization` header. */
export function grantSettingsOf({ auth, headers }: HttpEndpoint): GrantSettings | undefined {
  if (auth) return auth.type === "none" || auth.type === "bearer" ? undefined : auth;
  return hasAuthorization(headers) ? undefined : { type: "oauth" };
}

/** A URL without the parts that may be secret. */
export function bareUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/**
 * The ref that a server's requests use. A server without a name, such as a bare URL, uses the sign-in that was made
 * for it, or else the only one for its URL.
 */
export function credentialRefPath(
  endpoint: HttpEndpoint,
  settings: GrantSettings,
  environment: Environment,
): string {
  const own = ownCredentialRefPath(endpoint, settings, environment);
  if (endpoint.accountName !== undefined || settings.type !== "oauth" || existsSync(own)) return own;
  const signIns = findSignIns(endpoint.url, settings, environment);
  if (signIns.length <= 1) return signIns[0]?.path ?? own;
  const names = signIns.map(({ server }) => server).sort();
  const message = `Server ${endpoint.name} has several sign-ins. Name the one that you mean: ${names.join(" or ")}.`;
  throw new McpcmdError("USAGE_ERROR", message);
}

/** Where a login to this server is recorded. It is never the ref of another name. */
export function ownCredentialRefPath(
  endpoint: HttpEndpoint,
  settings: GrantSettings,
  environment: Environment,
): string {
  const { named, shared } = refPaths(endpoint, settings, environment);
  if (settings.type !== "oauth") return shared;
  // A sign-in from 0.1.0 that could not be migrated, as in a read-only home, still serves the name that made it.
  const madeBy = readCredentialRef(shared)?.server;
  const isOwn = madeBy !== undefined && (madeBy === endpoint.name || madeBy === endpoint.accountName);
  return isOwn && !existsSync(named) ? shared : named;
}

/**
 * `named` is for one server name. It starts with a hash of the URL, so that a bare URL can find it by file name.
 * `shared` is for all names, since a machine's account is its client. Version 0.1.0 kept people's sign-ins there too.
 */
export function refPaths(
  { name, url, accountName }: HttpEndpoint,
  { type, clientId }: GrantSettings,
  environment: Environment,
): { named: string; shared: string } {
  // For a server that is named by its URL, the suggested login command omits the query, so the path must too.
  const address = isUrl(name) ? bareUrl(url) : url;
  const folder = credentialRefFolder(environment);
  return {
    named: join(folder, `${hash(address, "oauth", undefined)}.${hash(accountName, clientId)}.json`),
    shared: join(folder, `${hash(address, type, clientId)}.json`),
  };
}

/** Holds the challenge of a server that lets anyone connect, and so would not give it to a login. */
export function lateChallengePath({ url }: HttpEndpoint, environment: Environment): string {
  return join(credentialRefFolder(environment), `${hash(bareUrl(url))}.challenge`);
}

/** People's sign-ins to a URL. Settings that name a client match only that client's. */
function findSignIns(url: string, { clientId }: OAuthSettings, environment: Environment): FoundRef[] {
  const urlHashes = [url, bareUrl(url)].map((each) => hash(each, "oauth", undefined));
  const prefixes = [...urlHashes, hash(url, "oauth", clientId)];
  const refs = listCredentialRefs(environment, (file) => prefixes.some((prefix) => file.startsWith(prefix)));
  return refs.filter((ref) => clientId === undefined || clientId === ref.clientId);
}

export function listCredentialRefs(environment: Environment, wanted: (file: string) => boolean): FoundRef[] {
  const folder = credentialRefFolder(environment);
  return namesIn(folder).flatMap((file) => {
    const path = join(folder, file);
    const ref = file.endsWith(".json") && wanted(file) && readCredentialRef(path);
    return ref ? { ...ref, path } : [];
  });
}

function hash(...parts: (string | undefined)[]): string {
  return fingerprint(parts).slice(0, 32);
}

/** A damaged ref counts as none: signing in again replaces it. */
export function readCredentialRef(path: string): CredentialRef | undefined {
  const text = readTextIfPresent(path, limits.configBytes);
  const ref = text && parseJsonIfValid(text, path);
  return v.is(credentialRefSchema, ref) ? ref : undefined;
}
