import { createReadStream, fstatSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, tryOrUndefined } from "../../base/errors.ts";
import { limitExceeded, limits } from "../../base/limits.ts";
import { asUtf8, readAllText } from "../../base/streams.ts";
import { Deadline, untilAborted } from "../../base/waiting.ts";
import { fileError } from "../../platform/files.ts";

const HINT_AFTER_MS = 1000;
const CHUNK_BYTES = 1 << 20;
const GIVE_UP_AFTER_MS = 30_000;

export function stdinIsTerminal(): boolean {
  return process.stdin.isTTY === true;
}

/** Whether stdin is a terminal or the null device, from which no input comes unasked. */
export function stdinIsDevice(): boolean {
  return tryOrUndefined(() => fstatSync(0))?.isCharacterDevice() ?? false;
}

/** All of stdin, however long it takes. With `ignoreBOM`, a BOM stays part of it. */
export function readStdin(
  { signal }: Pick<Environment, "signal">,
  { ignoreBOM = false } = {},
): Promise<string> {
  return readUntil(process.stdin, "stdin", signal, ignoreBOM);
}

/** Whether stdin, or this path, is a shell's pipe. One that is empty most often means that a command failed. */
export function isPipe(path?: string): boolean {
  return (path === undefined ? fstatSync(0) : statSync(path)).isFIFO();
}

/** Whether a shell has led a pipe or a file to stdin. A parent program leaves a socket, or the null device. */
export function stdinIsRedirected(): boolean {
  const stats = fstatSync(0);
  return stats.isFIFO() || stats.isFile();
}

/** The text of a file, a pipe or a device. With `ignoreBOM`, a BOM stays part of it. */
export async function readInputFile(
  name: string,
  environment: Environment,
  { ignoreBOM = false } = {},
): Promise<string> {
  const path = resolve(environment.cwd, name);
  if (sizeOf(path) > limits.messageBytes.max) throw limitExceeded(path, limits.messageBytes);
  return readUntil(
    createReadStream(path, { highWaterMark: CHUNK_BYTES }),
    path,
    environment.signal,
    ignoreBOM,
  );
}

/** All of a stdin that the user may not have meant as input, such as an agent's idle pipe. */
export async function readStdinIfItComes(environment: Environment, advice: string): Promise<string> {
  const hint = setTimeout(() => environment.notice(`Waiting for input on stdin. ${advice}`), HINT_AFTER_MS);
  const firstByte = new Deadline(environment.signal, GIVE_UP_AFTER_MS, "Nothing came on stdin");
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for await (const chunk of process.stdin) {
      clearTimeout(hint);
      firstByte.pause();
      yield chunk;
    }
  }
  try {
    return await readUntil(chunks(), "stdin", firstByte.signal);
  } catch (error) {
    if (!firstByte.signal.aborted || environment.signal.aborted) throw error;
    throw new McpcmdError("INPUT_SOURCE_INVALID", `${firstByte.signal.reason.message} ${advice}`);
  } finally {
    clearTimeout(hint);
    firstByte.dispose();
  }
}

function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch {
    // Reading it will say what is wrong.
    return 0;
  }
}

function readUntil(
  chunks: AsyncIterable<Uint8Array>,
  source: string,
  signal: AbortSignal,
  ignoreBOM = false,
): Promise<string> {
  const subject = `The input from ${source}`;
  const reading = readAllText(asUtf8(chunks), subject, limits.messageBytes, { fatal: true, ignoreBOM }).catch(
    (error: unknown) => {
      if (error instanceof McpcmdError) throw error;
      throw fileError("INPUT_SOURCE_INVALID", `read ${source}`, error);
    },
  );
  return untilAborted(reading, signal);
}
