import { resolve } from "node:path";

export function expandTilde(path: string, home: string): string {
  return /^~(?:$|[\\/])/.test(path) ? home + path.slice(1) : path;
}

/** A path that no shell has read, so that its `~` is still there. */
export function resolveUserPath(folder: string, path: string, home: string): string {
  return resolve(folder, expandTilde(path, home));
}
