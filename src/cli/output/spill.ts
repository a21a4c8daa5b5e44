import { closeSync, lstatSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { messageOf } from "../../base/errors.ts";
import { isPrivateFolder, makePrivateFolder } from "../../platform/files.ts";
import { slices } from "./terminal.ts";

const KEEP_MS = 24 * 60 * 60 * 1000;

export interface SpillFile {
  path: string;
  sha256: string;
}

/** Saves text that is too large to print. Gives `undefined` where no private file can be written. */
export async function spill(
  text: string,
  environment: Environment,
  suffix = "json",
): Promise<SpillFile | undefined> {
  const { createHash } = await import("node:crypto");
  return withSpillFolder(environment, (folder) => {
    const path = join(folder, `${crypto.randomUUID()}.${suffix}`);
    const hash = createHash("sha256");
    writePrivateFile(path, text, (bytes) => hash.update(bytes));
    return { path, sha256: hash.digest("hex") };
  });
}

/** Writes to the first private folder that takes it. Its files are removed after a day. */
export function withSpillFolder<T>(environment: Environment, write: (folder: string) => T): T | undefined {
  for (const folder of spillFolders(environment)) {
    try {
      makePrivateFolder(folder);
      if (!isPrivateFolder(folder)) continue;
      removeOldFiles(folder);
      return write(folder);
    } catch (error) {
      environment.debug?.(`cannot write to ${folder}: ${messageOf(error)}`);
    }
  }
  return undefined;
}

/** Removes the last spill files once all are a day old. Costs one `stat` call otherwise. */
export function sweepIdleSpills(environment: Environment): void {
  const folder = ownSpillFolder(environment);
  try {
    if (isOld(folder) && isPrivateFolder(folder)) removeOldFiles(folder);
  } catch (error) {
    environment.debug?.(`cannot tidy ${folder}: ${messageOf(error)}`);
  }
}

function ownSpillFolder({ stateDir }: Environment): string {
  return join(stateDir, "results");
}

// A sandboxed agent often has a read-only home, and it is agents that need small output most.
function spillFolders(environment: Environment): string[] {
  const temporary = process.getBuiltinModule("node:os").tmpdir();
  return [ownSpillFolder(environment), join(temporary, `mcpcmd-results-${process.getuid?.() ?? "user"}`)];
}

function writePrivateFile(path: string, text: string, onBytes: (bytes: Buffer) => void): void {
  const file = openSync(path, "wx", 0o600);
  try {
    for (const slice of slices(text)) {
      const bytes = Buffer.from(slice);
      writeFileSync(file, bytes);
      onBytes(bytes);
    }
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}

function isOld(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && Date.now() - stats.mtimeMs > KEEP_MS;
}

function removeOldFiles(folder: string): void {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  for (const path of paths.filter(isOld)) rmSync(path, { force: true });
}
