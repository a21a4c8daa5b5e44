import { sortKeys } from "./json.ts";

/** The SHA-256 of a JSON value, whatever the order of its keys. */
export function fingerprint(value: unknown): string {
  const text = JSON.stringify(sortKeys(value));
  // Loading node:crypto would take a tenth of a call's time.
  return (
    globalThis.Bun?.SHA256.hash(text, "hex") ?? process.getBuiltinModule("node:crypto").hash("sha256", text)
  );
}
