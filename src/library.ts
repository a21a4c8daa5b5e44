import { existsSync } from "node:fs";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import type { Call } from "./actions/action.ts";
import type { PipelineOptions, PipelineResult } from "./actions/pipeline/action.ts";
import { type App, createApp } from "./app/app.ts";
import type { AppOptions } from "./app/options.ts";
import { createRegistry } from "./app/registry.ts";
import { createEnvironment, type Environment } from "./base/environment.ts";
import { McpcmdError } from "./base/errors.ts";
import { type JsonObject, withPlainNumbers } from "./base/json.ts";
import { withoutUndefined } from "./base/records.ts";
import { errorWithPlainNumbers } from "./client/session.ts";
import { type AnyTools, type Servers, type TypedSession, toTypedSession } from "./client/typed-session.ts";
import { commandFor } from "./platform/self.ts";
import { unlistedServer } from "./registry/ad-hoc.ts";
import type { ServerConfig } from "./registry/config-schema.ts";
import type { Registry } from "./registry/registry.ts";
import type { Server } from "./registry/server.ts";

/**
 * What the command line's global flags and its surroundings would say. By default, the running process's.
 *
 * @example
 * const options: Options = { readOnly: true, timeoutMs: 10_000, configPaths: ["servers.json"] };
 */
export interface Options extends Partial<Environment>, Omit<AppOptions, "keepSpelling"> {}

/**
 * A name, a qualified ID, a URL, a server from the registry, or a definition as in `mcpServers`.
 *
 * @example
 * const targets: Target[] = ["files", "https://example.com/mcp", { command: "my-server" }];
 */
export type Target = string | Server | ServerConfig;

/**
 * What {@link run} and {@link runCommand} take beside the usual options.
 *
 * @example
 * const options: RunOptions = { arguments: { city: "Oslo" }, provider: "mock" };
 */
export interface RunOptions extends Pick<PipelineOptions, "provider" | "onStep"> {
  /** Values for the flags, by the names that they have in templates. */
  arguments?: JsonObject;
  /** The value of a pipeline's `{input}`. By default, empty text. */
  input?: unknown;
}

/**
 * The options of {@link login}.
 *
 * @example
 * const options: LoginOptions = { scopes: ["write"], visit: (url) => console.log(`Open ${url}`) };
 */
export interface LoginOptions extends Options {
  /** Brings the user to the authorization server's page. Their browser then comes back to a loopback port. */
  visit(url: URL): void | Promise<void>;
  /** Wanted on top of the usual ones. */
  scopes?: readonly string[];
}

/**
 * The servers that `mcpcmd servers list` shows. Files are read when first needed.
 *
 * @example
 * for (const server of await loadRegistry().list()) console.log(server.id);
 */
export function loadRegistry(options: Options = {}): Registry {
  const { environment, extensions } = appFor(options);
  return createRegistry(environment, options, extensions);
}

/**
 * Connects to a server. The session lasts until `close()`, or to the end of the block under `await using`.
 * With the declarations from `mcpcmd types`, the compiler checks each call through `tools`.
 *
 * @example
 * await using files = await connect("files");
 * const result = await files.tools.read_text_file({ path: "notes.txt" });
 */
export async function connect<const Name extends Target>(
  target: Name,
  options: Options = {},
): Promise<TypedSession<Name extends keyof Servers ? Servers[Name] : AnyTools>> {
  const app = appFor(options);
  return toTypedSession(await app.connect(toServer(target, app), "read", { signal: app.environment.signal }));
}

/**
 * Runs a pipeline by path or name, as `mcpcmd run` does. Its servers and providers have ended when it settles.
 *
 * @example
 * const { output } = await run("forecast.yaml", { arguments: { city: "Oslo" } });
 */
export async function run(pipeline: string, options: Options & RunOptions = {}): Promise<PipelineResult> {
  const [{ loadPipeline }, { pipelineAction }] = await Promise.all([
    import("./actions/pipeline/load.ts"),
    import("./actions/pipeline/action.ts"),
  ]);
  const { arguments: args = {}, input, provider, onStep } = options;
  return runToEnd(options, (app, call) =>
    pipelineAction(loadPipeline(pipeline, app.environment), app).run(args, {
      ...call,
      provider,
      onStep,
      input,
    }),
  );
}

/**
 * Runs a command of an extension, with its transforms. It gives the `data` that `--json` would print.
 *
 * @example
 * const data = await runCommand("orders lookup", { arguments: { id: "12345" } });
 */
export async function runCommand(name: string, options: Options & RunOptions = {}): Promise<unknown> {
  const [{ findDeclaredCommand }, { declaredAction }] = await Promise.all([
    import("./actions/declared/load.ts"),
    import("./actions/declared/action.ts"),
  ]);
  const { arguments: given, input, provider, onStep } = options;
  const args = { ...withoutUndefined({ input }), ...given };
  return runToEnd(options, async (app, call) => {
    const command = await findDeclaredCommand(name, await app.extensions(), app.environment);
    return (await declaredAction(command, app).run(args, { ...call, pipeline: { provider, onStep } })).data;
  });
}

/**
 * Signs the user in to an `oauth` server, as `mcpcmd auth login` does. The tokens go to `credentials`.
 *
 * @example
 * await login("linear", { visit: (url) => console.log(`Open ${url}`) });
 */
export async function login(target: Target, options: LoginOptions): Promise<void> {
  const { findAuth, signIn } = await import("./app/accounts.ts");
  const app = appFor(options);
  const { name, account } = await findAuth(toServer(target, app), app, { isForLogin: true });
  if (account?.settings.type !== "oauth")
    throw new McpcmdError("USAGE_ERROR", `Server ${name} has no sign-in for a person.`);
  const { scopes, timeoutMs } = options;
  await signIn(account, { scopes, timeoutMs, visit: async (url) => void (await options.visit(url)) });
}

/** Gives the work an app of its own, whose servers and programs have ended when this settles. */
async function runToEnd<Result>(
  options: Options,
  work: (app: App, call: Call) => Promise<Result>,
): Promise<Result> {
  // Numbers keep their spelling from step to step, and become plain for the caller at the end.
  const app = appFor({ ...options, keepSpelling: true });
  try {
    return withPlainNumbers(
      await work(app, { signal: app.environment.signal, timeoutMs: options.timeoutMs }),
    );
  } catch (error) {
    throw errorWithPlainNumbers(error);
  } finally {
    await app.close();
  }
}

function appFor(options: Options & AppOptions): App {
  const self = options.self ?? findOwnCommand();
  return createApp(createEnvironment({ ...withoutUndefined(options), self }), options);
}

/** How to start mcpcmd as the demo server or the keep-alive process. A bundled program has no file to start. */
function findOwnCommand(): Environment["self"] {
  const url = new URL(`own-process${extname(import.meta.url)}`, import.meta.url);
  return url.protocol === "file:" && existsSync(url) ? commandFor(fileURLToPath(url)) : undefined;
}

function toServer(target: Target, { environment }: App): string | Server {
  if (typeof target === "string" || "resolve" in target) return target;
  return unlistedServer("adhoc:inline", "inline", target, environment);
}
