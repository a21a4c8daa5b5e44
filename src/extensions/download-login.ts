/** The login or token in the URL of a fetched extension. It is kept in the keychain, for `ext update`. */
import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { credentialStoreOf } from "../platform/keychain.ts";
import type { Download, Extension } from "./catalog.ts";

/** Saves the login of an extension that has just been fetched. Without a keychain it is kept nowhere. */
export async function saveLogin({ name, download }: Extension, environment: Environment): Promise<void> {
  if (!download?.locationWithLogin) return;
  try {
    await credentialStoreOf(environment).set(entryName(name, download), download.locationWithLogin);
  } catch (error) {
    environment.debug?.(messageOf(error));
    environment.notice(
      `The keychain is locked or missing, so the login in the URL of ${name} was not saved.`,
    );
  }
}

export async function deleteLogin(
  name: string,
  download: Download | undefined,
  environment: Environment,
): Promise<void> {
  if (!download?.hasLogin) return;
  await credentialStoreOf(environment)
    .delete(entryName(name, download))
    .catch((error: unknown) => environment.debug?.(messageOf(error)));
}

/** Where to fetch an installed extension again. Without a saved login, git may still have one of its own. */
export async function locationWithLogin(
  name: string,
  download: Download,
  environment: Environment,
): Promise<string> {
  if (!download.hasLogin) return download.location;
  const saved = await credentialStoreOf(environment)
    .get(entryName(name, download))
    .catch((error: unknown) => void environment.debug?.(messageOf(error)));
  if (saved) return saved;
  environment.notice(
    `The login of ${name} is not in the keychain. If its source needs one, run "mcpcmd ext add" with the whole URL.`,
  );
  return download.location;
}

/** With the location in its name, an entry can never lead to another source. */
function entryName(name: string, { location }: Download): string {
  return `download/${name}/${location}`;
}
