import { existsSync, mkdirSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../../../base/environment.ts";
import { McpcmdError, messageOf } from "../../../base/errors.ts";
import { toText } from "../../../base/json.ts";
import { shellLine } from "../../../base/shell.ts";
import type { Session } from "../../../client/session.ts";
import { templateOf } from "../../../extensions/backend-template.ts";
import {
  type Extension,
  extensionAt,
  installedExtensions,
  manifestPathOf,
} from "../../../extensions/catalog.ts";
import type { ReservedNames } from "../../../extensions/command-check.ts";
import { generateManifest, selectTools } from "../../../extensions/generate.ts";
import { installExtension } from "../../../extensions/install.ts";
import type { Backend } from "../../../extensions/manifest-schema.ts";
import { SettingStore } from "../../../extensions/setting-store.ts";
import { toKebab } from "../../../formats/options.ts";
import { fileError, writeAtomically } from "../../../platform/files.ts";
import { pointsInto } from "../../../registry/folders.ts";
import { isAdHoc, type Server } from "../../../registry/server.ts";
import { type Context, defineCommand } from "../../command.ts";
import { withSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { reservedNames } from "../../reserved-names.ts";
import { firstStep, summarizeExtension, validationContext } from "./shared.ts";

export default defineCommand({
  usage: "<server> [folder] [-- command...]",
  description: `Write an extension with a typed command for each of a server's tools.
The folder is by default named after the extension. A configured server is referred to by name; a URL or a command goes into the manifest, with a setting in place of each secret.`,
  options: {
    name: { type: "string", placeholder: "NAME", description: "Of the extension and its namespace" },
    only: {
      type: "list",
      placeholder: "GLOB",
      description: "Only the tools whose names match, such as 'issue_*'",
    },
    install: { type: "bool", description: "Also add it, as ext add --link does" },
    force: { type: "bool", description: "Replace an earlier manifest or installation" },
  },
  examples: [
    "mcpcmd ext init demo --install",
    "mcpcmd ext init - --name files -- npx -y @modelcontextprotocol/server-filesystem .",
  ],
  globalFlags: [...printingFlags, ...connectionFlags],
  output: "{manifest, extension}: the file's path, and what it declares.",
  async run(invocation, context) {
    const {
      operands: [reference, place],
      options,
    } = invocation;
    const { environment } = context;
    const reserved = reservedNames(context.commands.builtins);
    if (options.name !== undefined) checkName(options.name, reserved);
    return withSession(invocation, "record", context, async (session, call) => {
      const isUnlisted = isAdHoc(session.server);
      const name = options.name ?? defaultName(session, isUnlisted, reserved);
      const backend = isUnlisted ? templateOf(backendOf(session.server, context)) : reference;
      const plan = {
        name,
        description: `The tools of ${name}`,
        backend,
        tools: selectTools(await session.listToolsWithoutSecrets(call), options.only),
      };

      const folder = resolve(environment.cwd, place ?? name);
      if (options.install && !options.force) await requireFreeName(name, folder, context);
      const manifest = writeManifest(folder, generateManifest(plan, reserved), options.force === true);
      let extension = await extensionAt(folder);
      if (options.install) {
        const how = { link: true, force: options.force };
        extension = await installExtension(extension, how, validationContext(context), environment);
      }
      if (typeof backend !== "string") await storeSecrets(backend.secrets, extension, environment);
      const next = options.install
        ? firstStep(extension)
        : shellLine(["mcpcmd", "ext", "add", "--link", place ?? name]);
      return {
        data: { manifest, extension: summarizeExtension(extension) },
        view: () => `Wrote ${manifest}. Try: ${next}`,
      };
    });
  },
});

function checkName(name: string, reserved: ReservedNames): void {
  if (/^[A-Za-z\d][\w-]*$/.test(name) && !reserved.commands.has(name)) return;
  throw new McpcmdError(
    "USAGE_ERROR",
    `--name takes one word that is not a built-in command, not "${name}".`,
  );
}

async function isNameTaken(name: string, folder: string, environment: Environment): Promise<boolean> {
  const installed = await installedExtensions(environment);
  return installed.some((other) => other.name === name && other.folder !== folder);
}

async function requireFreeName(name: string, folder: string, { environment }: Context): Promise<void> {
  if (!(await isNameTaken(name, folder, environment))) return;
  const message = `An extension named ${name} is installed. Choose another --name, or pass --force to replace it.`;
  throw new McpcmdError("USAGE_ERROR", message);
}

/** The manifest is of use even where its secrets cannot be stored, so that is no failure. */
async function storeSecrets(
  secrets: ReadonlyMap<string, string>,
  extension: Extension,
  environment: Environment,
): Promise<void> {
  const { name, folder } = extension;
  const store = new SettingStore(extension, environment);
  for (const [key, value] of secrets) {
    const setting = `A secret has become the setting ${name}.${key}`;
    try {
      if (await isNameTaken(name, folder, environment)) {
        throw new McpcmdError(
          "USAGE_ERROR",
          `Another extension named ${name} is installed, and keeps its settings.`,
        );
      }
      await store.set(key, value, { secret: true });
      environment.notice(`${setting}, and is stored in the keychain.`);
    } catch (error) {
      environment.notice(`${setting}, which has no value yet. ${messageOf(error)}`);
    }
  }
}

function defaultName({ server, info }: Session, isUnlisted: boolean, reserved: ReservedNames): string {
  const name = toKebab(
    isUnlisted ? toText(info.serverInfo?.name).replace(/.*\//, "") : server.name,
    "server",
  );
  return reserved.commands.has(name) ? `${name}-server` : name;
}

function backendOf(server: Server, { environment, flags }: Context): Backend {
  const { url, headers, command = "", args = [] } = server.config;
  if (url !== undefined) return { transport: "http", url, headers, allowHttp: flags.allowHttp };
  // A relative path must go on meaning what it means here, wherever the commands are run.
  return {
    transport: "stdio",
    command: /[\\/]/.test(command) ? resolve(environment.cwd, command) : command,
    args,
    cwd: pointsInto(environment.cwd, { args }) ? environment.cwd : undefined,
  };
}

function writeManifest(folder: string, manifest: unknown, replace: boolean): string {
  const path = manifestPathOf(folder);
  if (existsSync(path) && !replace)
    throw new McpcmdError("USAGE_ERROR", `${path} exists. Pass --force to replace it.`);
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw fileError("USAGE_ERROR", `make the folder ${folder}`, error);
  }
  writeAtomically(path, `${JSON.stringify(manifest, null, 2)}\n`, { mode: 0o666 });
  return path;
}
