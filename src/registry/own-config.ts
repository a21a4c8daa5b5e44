import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { remediation } from "../base/shell.ts";
import { unknownName } from "../base/suggest.ts";
import { invalidFile } from "../formats/document.ts";
import { editJsonc } from "../formats/jsonc-edit.ts";
import { writeAtomically } from "../platform/files.ts";
import { withLock } from "../platform/process-lock.ts";
import type { ServerConfig } from "./config-schema.ts";
import { ownConfig, ownConfigPath } from "./hosts/mcpcmd.ts";
import { scan } from "./scan.ts";
import { describeServer, type ServerDescription, transportOf } from "./server.ts";

const NEW_CONFIG = '{\n  "version": 1,\n  "mcpServers": {}\n}\n';

type ServersByName = Map<string, ServerConfig>;

export function addServer(
  name: string,
  config: ServerConfig,
  { replace }: { replace: boolean },
  environment: Environment,
): Promise<ServerDescription> {
  const path = ownConfigPath(environment);
  return withLock(path, environment, async () => {
    const { text, servers } = await readForEditing(environment);
    if (servers.has(name) && !replace) {
      const message = `A server named "${name}" is already in ${path}. Pass --force to replace it.`;
      throw new McpcmdError("SERVER_ALREADY_EXISTS", message);
    }
    writeAtomically(path, editJsonc(text, ["mcpServers", name], config));
    return describeOwn(name, config, path);
  });
}

export function removeServer(name: string, environment: Environment): Promise<ServerDescription> {
  const path = ownConfigPath(environment);
  return withLock(path, environment, async () => {
    const { text, servers } = await readForEditing(environment);
    const config = servers.get(name);
    if (!config) {
      const message = `No server named "${name}" is in ${path}, the only file that mcpcmd changes.`;
      const others = await otherFilesDefining(name, environment);
      if (others.length > 0)
        throw new McpcmdError("SERVER_NOT_FOUND", `${message} Remove it from ${others.join(" and ")}.`);
      throw unknownName("SERVER_NOT_FOUND", message, name, servers.keys(), remediation("servers", "list"));
    }
    writeAtomically(path, editJsonc(text, ["mcpServers", name], undefined));
    return describeOwn(name, config, path);
  });
}

async function otherFilesDefining(reference: string, environment: Environment): Promise<string[]> {
  const { hosts } = await import("./hosts/index.ts");
  const { definitions } = await scan(hosts, environment);
  const meant = definitions.filter(({ id, name }) => reference === name || reference === id);
  return [...new Set(meant.flatMap(({ sources }) => sources.map(({ path }) => path)))];
}

/** A file that is broken as a whole is never edited. One bad entry does not prevent an edit. */
async function readForEditing(environment: Environment): Promise<{ text: string; servers: ServersByName }> {
  const { files, definitions } = await scan([ownConfig], environment);
  const problems = files.flatMap((file) => file.problems);
  if (problems.length > 0) throw invalidFile(problems);
  const [file] = files;
  const servers = new Map(definitions.map(({ name, config }) => [name, config]));
  if (file?.document.value !== undefined) return { text: file.text, servers };
  const comments = file?.text.trimEnd();
  return { text: comments ? `${comments}\n${NEW_CONFIG}` : NEW_CONFIG, servers };
}

function describeOwn(name: string, config: ServerConfig, path: string): ServerDescription {
  const sources = [{ provider: "mcpcmd", scope: "user", path }];
  return describeServer({ id: `mcpcmd:user/${name}`, name, transport: transportOf(config), sources, config });
}
