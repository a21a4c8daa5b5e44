/**
 * The keychain for Node and Deno, through the Bun that comes with the package. Node's keychain libraries cannot
 * share its entries on Linux, whatever their arguments, so a sign-in could be neither found nor refreshed:
 * - Bun's entries have the attributes `service` and `account`, and the schema `com.oven-sh.bun.Secret`.
 * - keytar and Zowe's secrets library have the same attributes, but match only `org.freedesktop.Secret.Generic`.
 * - @napi-rs/keyring and cross-keychain want `username` in place of `account`, even to list a whole service.
 */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { bunSpawnOptions, findBun } from "../../bin/find-bun.js";

// The request comes on stdin, since other users can read a command line.
const PROGRAM = `
const { method, entry } = await Bun.stdin.json();
const reply = await Bun.secrets[method](entry).then((value) => ({ value }), ({ message }) => ({ error: message }));
await Bun.write(Bun.stdout, JSON.stringify(reply));`;

/** By then the caller has given up, and the process would only keep this one alive. */
const GIVE_UP_MS = 25_000;

let bun: string | undefined;

async function ask<T>(method: keyof typeof Bun.secrets, entry: object): Promise<T> {
  bun ??= findBun();
  const options = { ...bunSpawnOptions(), windowsHide: true, timeout: GIVE_UP_MS };
  const running = promisify(execFile)(bun, ["--eval", PROGRAM], options);
  // A process that stops reading is reported by its exit.
  running.child.stdin?.on("error", () => {}).end(JSON.stringify({ method, entry }));
  const { value, error } = JSON.parse((await running).stdout);
  if (error !== undefined) throw new Error(error);
  return value;
}

export const secrets: typeof Bun.secrets = {
  get: (entry) => ask("get", entry),
  set: (entry) => ask("set", entry),
  delete: (entry) => ask("delete", entry),
};
