import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { type ErrorCode, McpcmdError, messageOf, systemCodeOf, tryOrUndefined } from "../base/errors.ts";
import { type Limit, limitExceeded } from "../base/limits.ts";
import { decoderFor } from "../base/streams.ts";

const reasons: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  EACCES: "permission denied",
  EISDIR: "it is a folder",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text",
};

/** Why a file operation failed, in a few words. */
export function describeFileError(error: unknown): string {
  return reasons[systemCodeOf(error) ?? ""] ?? messageOf(error);
}

/** The error for a failed file operation. `action` follows "Cannot", as in "read notes.txt". */
export function fileError(code: ErrorCode, action: string, cause: unknown): McpcmdError {
  return new McpcmdError(code, `Cannot ${action}: ${describeFileError(cause)}.`).causedBy(cause);
}

/** A file's text without its BOM. A file that cannot be read is reported under `code`. */
export function readText(path: string, limit: Limit, code: ErrorCode = "CONFIG_INVALID"): string {
  try {
    const bytes = readAtMost(path, limit.max);
    if (bytes) return decoderFor(bytes).decode(bytes);
  } catch (error) {
    throw fileError(code, `read ${path}`, error);
  }
  throw limitExceeded(path, limit);
}

/** A file's bytes, or nothing if there are too many. A pipe or a device has no size to go by. */
function readAtMost(path: string, max: number): Uint8Array | undefined {
  const file = openSync(path, "r");
  try {
    const stats = fstatSync(file);
    const size = stats.isFile() ? stats.size : 0;
    if (size > max) return undefined;
    let bytes = Buffer.allocUnsafe(size);
    for (let length = 0; length <= max; ) {
      if (length === bytes.length) bytes = Buffer.concat([bytes], Math.min(2 * length, max) + 1);
      const count = readSync(file, bytes, length, bytes.length - length, null);
      length += count;
      if (count === 0 || length === size) return bytes.subarray(0, length);
    }
    return undefined;
  } finally {
    closeSync(file);
  }
}

export function readTextIfPresent(path: string, limit: Limit): string | undefined {
  return existsSync(path) ? readText(path, limit) : undefined;
}

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Makes a private folder if there is none, and tells whether files can be written in it. */
export function prepareFolder(path: string): boolean {
  try {
    makePrivateFolder(path);
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export interface WriteOptions {
  mode?: number;
  /** For folders that have to be made. */
  folderMode?: number;
  /** Whether the text must survive a power cut. A cache need not. */
  flush?: boolean;
}

/** Replaces a file in one step, so that it is never half written, even after a crash. */
export function writeAtomically(
  path: string,
  text: string,
  { mode = 0o600, folderMode = 0o700, flush = true }: WriteOptions = {},
): void {
  const target = followLinks(path);
  const draft = `${target}.${crypto.randomUUID()}.tmp`;
  try {
    // A rename would put a file in the place of a device or a pipe.
    if (existsSync(target) && !isFile(target)) throw new Error("it is not a file");
    mkdirSync(dirname(target), { recursive: true, mode: folderMode });
    writeFileSync(draft, text, { mode, flush });
    renameSync(draft, target);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    throw fileError("CONFIG_INVALID", `write ${path}`, error);
  }
}

/** Writing to a link's target keeps a dotfiles manager's link intact, also before the target exists. */
function followLinks(path: string, linksLeft = 32): string {
  const target =
    linksLeft > 0 && tryOrUndefined(() => lstatSync(path))?.isSymbolicLink() && readlinkSync(path);
  return target ? followLinks(resolve(realpathSync(dirname(path)), target), linksLeft - 1) : path;
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** The sorted names in a folder, or none if it cannot be read. */
export function namesIn(folder: string): string[] {
  // Most folders that are asked for are missing, and an exception costs far more than this check.
  return (existsSync(folder) && tryOrUndefined(() => readdirSync(folder).sort())) || [];
}

/** Follows symbolic links. A path that does not exist stays as it is. */
export function resolveLinks(path: string): string {
  return (existsSync(path) && tryOrUndefined(() => realpathSync(path))) || path;
}

/** Bun has this without the cost of loading node:url. */
export function fileUrlOf(path: string): string {
  return (globalThis.Bun ?? process.getBuiltinModule("node:url")).pathToFileURL(path).href;
}

export function isWithin(folder: string, path: string): boolean {
  const fromFolder = relative(folder, path);
  return !isAbsolute(fromFolder) && fromFolder.split(sep)[0] !== "..";
}

/** Whether the path is a real folder that belongs to this user and is closed to all others. */
export function isPrivateFolder(path: string): boolean {
  const stats = tryOrUndefined(() => lstatSync(path));
  if (!stats?.isDirectory()) return false;
  return !process.getuid || (stats.uid === process.getuid() && (stats.mode & 0o077) === 0);
}

/** A string that changes whenever the file is written or replaced. `undefined` if there is no such file. */
export function fileStamp(path: string): string | undefined {
  const stats = tryOrUndefined(() => statSync(path));
  return stats && `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
}
