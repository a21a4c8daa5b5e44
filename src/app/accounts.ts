import { type Account, createAccount } from "../auth/account.ts";
import type { Credential } from "../auth/credential.ts";
import { credentialRefPath, grantSettingsOf, ownCredentialRefPath } from "../auth/identity.ts";
import type { AuthorizationOptions } from "../auth/login.ts";
import { migrateIfNeeded } from "../auth/migration.ts";
import { type CredentialStatus, otherAccounts } from "../auth/status.ts";
import { messageOf } from "../base/errors.ts";
import type { Server } from "../registry/server.ts";
import type { App } from "./app.ts";
import { serverReferences } from "./registry.ts";

/** How a server is authorized. It has an account only if its tokens come from an authorization server. */
export interface ServerAuth {
  name: string;
  type: CredentialStatus["type"];
  account?: Account;
  /** Its definition brings a credential. */
  hasFixedCredential?: boolean;
  server?: Server;
}

/** With `isForLogin`, a bare URL gets an account of its own, and never that of a name which has the URL. */
export async function findAuth(
  target: string | Server,
  app: App,
  { isForLogin = false } = {},
): Promise<ServerAuth> {
  const registry = await app.registry();
  const server = typeof target === "string" ? await registry.find(target) : target;
  const { name } = server;
  const endpoint = server.transport === "stdio" ? undefined : await server.resolve();
  if (!endpoint || endpoint.transport === "stdio") return { name, type: "none", server };
  if (app.options.allowHttp) endpoint.allowHttp = true;
  await migrateIfNeeded(endpoint, () => registry.usable(), app.environment);

  const settings = grantSettingsOf(endpoint);
  if (settings) {
    const findRefPath = isForLogin ? ownCredentialRefPath : credentialRefPath;
    const account = createAccount(endpoint, settings, app.environment, findRefPath);
    return { name, type: settings.type, account, server };
  }
  const { auth } = endpoint;
  const hasFixedCredential = !auth || (auth.type === "bearer" && auth.token.trim() !== "");
  return { name, type: auth?.type ?? "bearer", hasFixedCredential, server };
}

/** The servers that declare `auth` or have a stored sign-in, and the sign-ins that are left over. */
export async function listAuth(app: App): Promise<ServerAuth[]> {
  const { notice } = app.environment;
  const all: ServerAuth[] = [];
  for (const [server, name] of await serverReferences(await app.registry())) {
    const { auth, bearerTokenEnvVar } = server.config;
    if (server.transport === "stdio" || auth?.type === "none") continue;
    const isDeclared = auth !== undefined || bearerTokenEnvVar !== undefined;
    if (server.needsApproval) {
      if (isDeclared) notice(`Skipped ${server.id}, which is not approved.`);
      continue;
    }
    try {
      const found = await findAuth(server, app);
      if (isDeclared || found.account?.storage.readRef()) all.push({ ...found, name });
    } catch (error) {
      if (isDeclared) notice(`Skipped ${server.id}. ${messageOf(error)}`);
    }
  }
  const accounts = all.flatMap(({ account }) => account ?? []);
  return [...all, ...listLeftOverAuth(accounts, app)];
}

/** The sign-ins that belong to none of these accounts. */
export function listLeftOverAuth(known: readonly Account[], { environment }: App): ServerAuth[] {
  return otherAccounts(known, environment).map((account) => ({
    name: account.endpoint.name,
    type: account.storage.readRef()?.type ?? account.settings.type,
    account,
  }));
}

/** Signs a person in or, for a machine's grant, fetches a token. The credential is stored. */
export async function signIn(account: Account, options: AuthorizationOptions): Promise<Credential> {
  const { endpoint, settings, environment } = account;
  const { sendWithHeaders } = await import("../client/transports/http-fetch.ts");
  const { withHelperHeaders } = await import("../auth/headers-helper.ts");
  const send = withHelperHeaders(sendWithHeaders(endpoint, environment), endpoint, environment);
  if (settings.type === "oauth")
    return (await import("../auth/login.ts")).login({ ...account, settings }, send, options);
  const { fetchToken } = await import("../auth/machine-tokens.ts");
  return fetchToken({ ...account, settings }, send, { isLogin: true });
}
