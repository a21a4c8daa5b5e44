import { existsSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { namesIn } from "../platform/files.ts";
import type { HttpEndpoint } from "../registry/endpoint.ts";
import type { Server } from "../registry/server.ts";
import { credentialRefFolder } from "./ref-folder.ts";

// A ref that belongs to one server name has a second hash before `.json`.
const SHARED_REF_FILE = /^[\da-f]+\.json$/;

/**
 * Version 0.1.0 kept one sign-in for all the servers with one URL. This gives it to the server that made it, or if
 * that is gone, to the first of `servers` with the URL. The ref file moves, and the keychain entry stays.
 */
export async function migrateIfNeeded(
  endpoint: HttpEndpoint,
  servers: () => Promise<Server[]>,
  environment: Environment,
): Promise<void> {
  // File names rule out most calls, so that a call through keep-alive loads no other auth code.
  if (endpoint.accountName === undefined) return;
  if (!namesIn(credentialRefFolder(environment)).some((file) => SHARED_REF_FILE.test(file))) return;

  const { grantSettingsOf, refPaths } = await import("./identity.ts");
  const { CredentialStorage } = await import("./account.ts");
  const settings = grantSettingsOf(endpoint);
  if (settings?.type !== "oauth") return;
  const old = new CredentialStorage(refPaths(endpoint, settings, environment).shared, environment);
  if (!old.readRef()) return;

  // The servers that could have used the sign-in.
  const owners: { id?: string; endpoint: HttpEndpoint }[] = [];
  for (const server of await servers()) {
    // A server that is not approved, or lacks a variable, has no known URL.
    const other = server.transport === "stdio" ? undefined : await server.resolve().catch(() => undefined);
    if (!other || other.transport === "stdio") continue;
    const otherSettings = grantSettingsOf(other);
    if (otherSettings && refPaths(other, otherSettings, environment).shared === old.path)
      owners.push({ id: server.id, endpoint: other });
  }
  owners.push({ endpoint });

  try {
    await old.whileLocked(async () => {
      const ref = old.readRef();
      if (!ref) return;
      const creator = owners.find((each) =>
        [each.id, each.endpoint.accountName, each.endpoint.name].includes(ref.server),
      );
      const owner = (creator ?? owners[0])?.endpoint ?? endpoint;
      const storage = new CredentialStorage(refPaths(owner, settings, environment).named, environment);
      if (existsSync(storage.path) && storage.readRef()?.id !== ref.id) return;
      storage.writeRef({ ...ref, server: owner.accountName ?? owner.name });
      old.removeRef();
    });
  } catch (error) {
    environment.debug?.(`the sign-in from 0.1.0 stays where it is: ${messageOf(error)}`);
  }
}
