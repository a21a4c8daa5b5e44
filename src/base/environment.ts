import { join, sep } from "node:path";
import { McpcmdError, tryOrUndefined } from "./errors.ts";
import type { Redactor } from "./redaction/redactor.ts";
import { resolveUserPath } from "./user-path.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

/**
 * Where secrets are kept. Every failure is a `KEYCHAIN_ERROR`.
 *
 * @example
 * const credentials: CredentialStore = { get: vault.read, set: vault.write, delete: vault.remove };
 */
export interface CredentialStore {
  get(name: string): Promise<string | undefined>;
  set(name: string, value: string): Promise<void>;
  delete(name: string): Promise<void>;
}

/** One piece of the traffic with a server. It is plain JSON, and may hold secrets. */
export type TapEvent =
  /** The text of a line, body or server-sent event, as it was on the wire. */
  | { type: "sent" | "received" | "stderr"; text: string }
  /** The start of an HTTP response. Its body follows as `received`. */
  | {
      type: "http";
      method: string;
      url: string;
      status: number;
      requestHeaders: Record<string, string>;
      responseHeaders: Record<string, string>;
    };

/** The other end of a connection: a server, or a client of `serve`. Each connection has its own object. */
export interface Peer {
  name: string;
  redactor: Redactor;
  isClient?: boolean;
}

export type Tap = (event: TapEvent, peer: Peer) => void;

/**
 * The process state that the code below `cli/` may use. A library user or a test can replace any of it.
 *
 * @example
 * const environment: Environment = createEnvironment({ notice: console.error });
 */
export interface Environment {
  variables: Variables;
  cwd: string;
  home: string;
  /** Where mcpcmd keeps its config, approvals and caches. */
  stateDir: string;
  platform: NodeJS.Platform;
  /** The command that starts mcpcmd itself, where there is one. */
  self?: readonly [string, ...string[]];
  /** Replaces the operating system's keychain. */
  credentials?: CredentialStore;
  /** Ends all work in progress. */
  signal: AbortSignal;
  /** Tells the user something that is not a result. */
  notice(message: string): void;
  /** Asks the user for one line. Gives nothing if there is no terminal to ask on. */
  ask?: (question: string, options: { isSecret: boolean }) => Promise<string | undefined>;
  /** Learns of each file that the lookup of a server is about to try. It can throw to prevent that. */
  beforeRead?: (path: string, exists?: boolean) => void;
  /** Set only when someone listens, so that `debug?.(…)` costs nothing otherwise. */
  debug?: (message: string) => void;
  /** Sees all traffic. Pass it through the peer's redactor before showing or saving it. */
  tap?: Tap;
}

/**
 * The running process's environment, with any part replaced.
 *
 * @example
 * const environment = createEnvironment({ cwd: "/srv/project" });
 */
export function createEnvironment(overrides: Partial<Environment> = {}): Environment {
  const { variables = process.env, cwd = workingFolder(), home = homeFolder() } = overrides;
  return {
    variables,
    cwd,
    home,
    stateDir: variables.MCPCMD_HOME
      ? resolveUserPath(cwd, variables.MCPCMD_HOME, home)
      : join(home, ".mcpcmd"),
    platform: process.platform,
    signal: new AbortController().signal,
    notice() {},
    ...overrides,
  };
}

/** A checkout or a clean-up can delete the folder that a shell is in. The shell still knows its path. */
function workingFolder(): string {
  try {
    return process.cwd();
  } catch (error) {
    if (process.env.PWD) return process.env.PWD;
    throw new McpcmdError(
      "CONFIG_INVALID",
      "The working folder has been deleted. Change to another.",
    ).causedBy(error);
  }
}

/** A container's user may have none. Docker then takes the root, where no other user can put a config. */
function homeFolder(): string {
  // Loading node:os takes a twentieth of a short command's time, and it would read this variable first.
  const given = process.env[process.platform === "win32" ? "USERPROFILE" : "HOME"];
  return given || tryOrUndefined(process.getBuiltinModule("node:os").homedir) || sep;
}

/** A variable's value. Windows ignores the case of names, which a copy of `process.env` no longer does. */
export function readVariable(
  name: string,
  { variables, platform }: Pick<Environment, "variables" | "platform">,
): string | undefined {
  if (Object.hasOwn(variables, name)) return variables[name];
  if (platform !== "win32") return undefined;
  return Object.entries(variables).findLast(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}

/** Whether a variable such as `MCPCMD_READ_ONLY` is switched on. */
export function isSwitchedOn(value: string | undefined): boolean {
  return value !== undefined && !/^(?:|0|false|no|off)$/i.test(value.trim());
}
