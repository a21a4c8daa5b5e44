import { readFileSync, realpathSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import type { AppOptions } from "../../app/options.ts";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, messageOf } from "../../base/errors.ts";
import { asArray, asObject, isObject } from "../../base/json.ts";
import { Redactor } from "../../base/redaction/redactor.ts";
import { reportTreesToReaper } from "../../daemon/reaper.ts";
import { fileUrlOf, isFile } from "../../platform/files.ts";
import { endProcessWhenIdle, unrefIfAsked } from "../../platform/idle-handles.ts";
import { isThisMachine } from "../../platform/loopback.ts";
import { observeTrees } from "../../platform/process-tree.ts";
import { allowCodeFromDisk } from "./load-from-disk.ts";
import { ScriptActivity } from "./script-activity.ts";
import { scriptLibrary } from "./script-library.ts";

/** Hands this process over to a user's script, and resolves when the script and its servers have ended. */
export async function runScript(
  file: string,
  args: string[],
  options: Environment & AppOptions,
): Promise<void> {
  const path = realpathSync(file);
  const specifier = specifierFor(path);
  const abort = new AbortController();
  const activity = new ScriptActivity();
  const exports = scriptLibrary({ ...options, signal: abort.signal }, activity);
  Bun.plugin({
    name: "mcpcmd",
    setup: (build) => void build.module("mcpcmd", () => ({ exports, loader: "object" })),
  });
  allowCodeFromDisk();
  prepareProcess(path, args, options);

  const end = Promise.withResolvers<unknown>();
  process.on("beforeExit", end.resolve);
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.on(event, (error) => {
      // As in any runtime, a handler of the script's own lets it go on.
      if (process.listenerCount(event) === 1) end.reject(error);
    });
  }
  let hasLoaded = false;
  import(specifier).then(() => {
    hasLoaded = true;
  }, end.reject);
  try {
    await end.promise;
    if (!hasLoaded) throw new Error("It awaits a promise that nothing will settle.");
  } catch (thrown) {
    throw new Redactor({ inherited: [options.variables] }).error(scriptError(thrown, path, activity));
  } finally {
    abort.abort(new McpcmdError("CANCELLED", "The script has ended."));
    await activity.close();
  }
}

/** Bun takes a `?` in a path for the start of a query, and would run `a.ts` in place of `a?b.ts`. */
function specifierFor(path: string): string {
  if (!path.includes("?")) return fileUrlOf(path);
  if (dirname(path).includes("?")) {
    const message = `Cannot run ${path}: no file loads from a folder with "?" in its name. Rename the folder.`;
    throw new McpcmdError("CONFIG_INVALID", message);
  }
  // TypeScript's loader reads JavaScript too.
  const source = { contents: readFileSync(path), loader: "ts" } as const;
  Bun.plugin({ name: "script", setup: (build) => void build.module(path, () => source) });
  return path;
}

function prepareProcess(path: string, args: string[], { variables, self }: Environment): void {
  process.argv = [process.execPath, path, ...args];
  // `import.meta.main` compares this with the module's path, which ends at a `?`.
  Reflect.set(Bun, "main", path.split("?")[0]);
  Object.assign(process.env, variables);
  // By default these give a child the variables that the process began with, which lack MCPCMD_READ_ONLY.
  for (const name of ["spawn", "spawnSync"] as const) {
    const start = Bun[name] as (options: object) => unknown;
    Reflect.set(Bun, name, (first: string[] | object, options?: object) =>
      start({ env: process.env, ...(Array.isArray(first) ? { ...options, cmd: first } : first) }),
    );
  }
  const send = fetch;
  const sendLocalDirectly = (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const url = URL.parse(input instanceof Request ? input.url : String(input));
    return send(input, url && isThisMachine(url) ? { proxy: false, ...init } : init);
  };
  globalThis.fetch = Object.assign(sendLocalDirectly, send);

  // A handler would never run while the script is in an endless loop. So a signal ends the process at once,
  // as `process.exit` does, and the reaper ends the servers.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.removeAllListeners(signal);
  if (self) reportTreesToReaper(self);
  // A server that waits for calls does not keep the script running.
  endProcessWhenIdle();
  observeTrees({
    onStart(_, child) {
      for (const handle of [child, ...child.stdio]) unrefIfAsked(handle as Partial<Socket> | null);
    },
  });
}

/** The failure, with the place in the user's files where it arose. A library error keeps its code. */
function scriptError(thrown: unknown, path: string, activity: ScriptActivity): McpcmdError {
  // Several syntax errors come as one AggregateError. Each has a position in place of a stack.
  const [first] = asArray(asObject(thrown).errors);
  const error = asObject(first).position ? first : thrown;
  const {
    position,
    stack,
    message = isObject(error) ? Bun.inspect(error, { compact: true }) : messageOf(error),
  } = asObject(error);
  const { file, line } = asObject(position);
  const place = file
    ? `${file}:${line}`
    : (findImport(error) ?? findUserFrame(activity.stackOf(error)) ?? findUserFrame(stack));
  const text = `${place ?? path}: ${message}`;
  if (error instanceof McpcmdError) return error.with({ message: text });
  return new McpcmdError(position ? "CONFIG_INVALID" : "STEP_FAILED", text).causedBy(error);
}

/** The file and line of an import that leads nowhere. Bun names only the file. */
function findImport(error: unknown): string | undefined {
  if (!(error instanceof ResolveMessage) || !isFile(error.referrer)) return undefined;
  const quoted = new RegExp(`["']${RegExp.escape(error.specifier)}["']`);
  const index = readFileSync(error.referrer, "utf8")
    .split("\n")
    .findIndex((line) => quoted.test(line));
  return index < 0 ? undefined : `${error.referrer}:${index + 1}`;
}

/** The file and line of a stack's first frame that is neither mcpcmd's, the runtime's nor a package's. */
function findUserFrame(stack: unknown): string | undefined {
  return String(stack)
    .matchAll(/^\s+at (?:async )?(?:[^(\n]* \()?((?:\/|[A-Z]:\\).*:\d+):\d+\)?$/gm)
    .map(([, place = ""]) => place)
    .find((place) => !/[\\/](?:\$bunfs|~BUN|node_modules)[\\/]/.test(place));
}
