import { currentSignInId } from "../auth/identity.ts";
import type { Environment } from "../base/environment.ts";
import { fingerprint } from "../base/fingerprint.ts";
import { MODE_VARIABLES } from "../base/modes.ts";
import { filterEntries } from "../base/records.ts";
import { isSecretName } from "../base/redaction/secret-patterns.ts";
import type { Launch } from "../platform/program.ts";
import type { Endpoint } from "../registry/endpoint.ts";
import type { Server } from "../registry/server.ts";

// These differ from one prompt, tab or pane to the next, and mean nothing to a server.
const SHELL_VARIABLES = /^(?:_|PWD|OLDPWD|SHLVL|MCPCMD_KEEP_ALIVE)$/;
const TERMINAL_VARIABLES =
  /^(?:TERM|COLORTERM|COLORFGBG|COLUMNS|LINES|WINDOWID|WINDOW|STY|GPG_TTY|SSH_(?:TTY|CLIENT|CONNECTION)|TMUX(?:_PANE)?|ZELLIJ(?:_PANE_ID|_SESSION_NAME)?|TERM_(?:PROGRAM(?:_VERSION)?|SESSION_ID)|LC_TERMINAL(?:_VERSION)?|(?:ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME_TERMINAL|VTE)_\w+|WT_(?:SESSION|PROFILE_ID))$/;

// These choose an account without being a secret.
const ACCOUNT_VARIABLES =
  /^(?:AWS_PROFILE|AWS_ACCESS_KEY_ID|GOOGLE_APPLICATION_CREDENTIALS|KUBECONFIG|PGUSER)$/;
/** Such as a database's. A proxy's URL is left out, as sandboxes put a new user in it for each command. */
const URL_WITH_USER = /^(?!http|socks)[a-z][\w+.-]*:\/\/[^\s/@]+@/i;

/** Equal for two endpoints only if one connection, or one list of tools, can serve both. */
export function connectionKey(endpoint: Endpoint, environment: Environment): string {
  const { redactor: _, ...definition } = endpoint;
  if (definition.transport === "stdio") return fingerprint(withStableEnv(definition));
  const headersHelper = definition.headersHelper && withStableEnv(definition.headersHelper);
  return fingerprint([{ ...definition, headersHelper }, currentSignInId(endpoint, environment)]);
}

/**
 * As `connectionKey`, within a named session. What a program inherits from the command does not count: neither
 * its folder nor its variables, except for credentials, which say whose server it is.
 */
export function sessionKey(server: Server, endpoint: Endpoint, environment: Environment): string {
  const { id, sources, project, config } = server;
  const configured = new Set(endpoint.redactor.sources.configured.map(([name]) => name));
  const hasOwnFolder = sources.length > 0 && config.cwd !== undefined;
  const asDefined = <Program extends Pick<Launch, "cwd" | "env">>(program: Program): Program => ({
    ...program,
    cwd: hasOwnFolder ? program.cwd : "",
    env: filterEntries(program.env, (name, value) => configured.has(name) || isCredential(name, value)),
  });
  const defined =
    endpoint.transport === "stdio"
      ? asDefined(endpoint)
      : { ...endpoint, headersHelper: endpoint.headersHelper && asDefined(endpoint.headersHelper) };
  // The endpoint's name is the one that was typed, which may be the ID.
  return fingerprint([id, sources[0]?.path, project, connectionKey({ ...defined, name: id }, environment)]);
}

/** The names of the credentials in which two programs' environments differ. */
export function changedCredentials(first: Endpoint, second: Endpoint): string[] {
  if (first.transport !== "stdio" || second.transport !== "stdio") return [];
  return Object.entries({ ...first.env, ...second.env })
    .filter(([name, value]) => first.env[name] !== second.env[name] && isCredential(name, value))
    .map(([name]) => name);
}

function isCredential(name: string, value: string): boolean {
  return isSecretName(name) || ACCOUNT_VARIABLES.test(name) || URL_WITH_USER.test(value);
}

function withStableEnv<Program extends { env: Record<string, string> }>(program: Program): Program {
  const env = filterEntries(
    program.env,
    (name) => !SHELL_VARIABLES.test(name) && !TERMINAL_VARIABLES.test(name) && !MODE_VARIABLES.includes(name),
  );
  return { ...program, env };
}
