import { readdirSync, readlinkSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { tryOrUndefined } from "../base/errors.ts";
import { fingerprint } from "../base/fingerprint.ts";
import { isPrivateFolder } from "../platform/files.ts";
import type { Endpoint } from "../registry/endpoint.ts";

const SOCKET_SUFFIX = ".sock";
const HASH_CHARACTERS = 14;
// A socket's path may have 103 bytes on macOS, and the file's name takes 20.
const LONGEST_FOLDER_BYTES = 83;

/** The runtime reads these once for a whole process: how it reaches the network, and the keychain. */
const NETWORK_VARIABLES = [
  ...["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  "NODE_USE_SYSTEM_CA",
  "DBUS_SESSION_BUS_ADDRESS",
  "XDG_RUNTIME_DIR",
];
/** With these, a held connection gets a job's next OIDC token. */
const JOB_VARIABLES = ["ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"];
const CERTIFICATE_PATHS = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];
/** With these, Windows finds and starts a `.cmd` server. */
const WINDOWS_VARIABLES = ["ComSpec", "PATHEXT"];

/** A sandbox sees other files than its host, so neither may be served by the other's daemon. Linux only. */
export const mountNamespace: string | undefined = tryOrUndefined(() => readlinkSync("/proc/self/ns/mnt"));

/** Which daemon may hold an endpoint's connection. */
export interface DaemonAddress {
  socketName: string;
  /** The daemon's whole environment. */
  variables: Record<string, string>;
  session?: string;
}

/**
 * A socket's name is a hash of all that its daemon inherits, so commands with different settings never share
 * a daemon. A stdio server brings its own environment, so one daemon holds them all. A named session has
 * daemons of its own, which keep the settings of its first command.
 */
export function chooseAddress(
  transport: Endpoint["transport"],
  environment: Environment,
  session?: string,
): DaemonAddress {
  const variables: Record<string, string> = { HOME: environment.home, MCPCMD_HOME: environment.stateDir };
  const inherited =
    transport === "stdio" ? [] : [...NETWORK_VARIABLES, ...JOB_VARIABLES, ...CERTIFICATE_PATHS];
  if (environment.platform === "win32") inherited.push(...WINDOWS_VARIABLES);
  for (const name of inherited) {
    const value = environment.variables[name];
    if (value) variables[name] = CERTIFICATE_PATHS.includes(name) ? resolve(environment.cwd, value) : value;
  }
  const identity =
    session === undefined
      ? [variables, process.umask(), mountNamespace]
      : [session, transport === "stdio", JOB_VARIABLES.map((name) => variables[name])];
  return { socketName: shortHash(identity) + SOCKET_SUFFIX, variables, session };
}

/** Where sockets may be, best first. The later ones serve a home that is read-only or has a long path. */
export function* socketFolders(
  { stateDir, home, platform }: Environment,
  session?: string,
): Generator<string> {
  // Machines and containers that share a home must not share servers. A Mac's name changes with its network.
  const machine = platform === "darwin" ? "" : hostname();
  const usersName = (): string => shortHash([stateDir, machine, process.getuid?.()]);
  // Windows closes the user's profile to others, while `MCPCMD_HOME` may be in a folder that all can read.
  if (platform === "win32") return yield join(home, ".mcpcmd", "run", usersName());
  const fits = (folder: string): boolean => new TextEncoder().encode(folder).length <= LONGEST_FOLDER_BYTES;
  // A sandbox may give the same user another ID.
  yield* [join(stateDir, "run", shortHash([stateDir, machine]))].filter(fits);
  // A session's later commands may have another TMPDIR.
  const temporary = new Set(session === undefined ? [tmpdir(), "/tmp"] : ["/tmp", tmpdir()]);
  yield* [...temporary].map((folder) => resolve(folder, `mcpcmd-${usersName()}`)).filter(fits);
}

/** The socket folders that exist and can be trusted with secrets. Each is checked only when it is reached. */
export function trustedFolders(environment: Environment): IteratorObject<string> {
  return socketFolders(environment).filter(isPrivateFolder);
}

/** The sockets of all the user's daemons, and of any that were killed. */
export function socketPaths(environment: Environment): string[] {
  return [...trustedFolders(environment)]
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => path.endsWith(SOCKET_SUFFIX));
}

function shortHash(value: unknown): string {
  return fingerprint(value).slice(0, HASH_CHARACTERS);
}
