import { join } from "node:path";
import type { Environment } from "../base/environment.ts";

/** Holds a small file for each credential in the keychain. */
export function credentialRefFolder({ stateDir }: Environment): string {
  return join(stateDir, "sign-ins");
}
