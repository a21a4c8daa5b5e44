import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { tryOrUndefined } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { isFile, readText, resolveLinks } from "../platform/files.ts";
import type { ServerConfig } from "./config-schema.ts";
import type { ScanContext } from "./host.ts";
import type { FileLocation } from "./source-file.ts";

/** The folder, then each of its parents. */
export function withAncestors(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...withAncestors(parent)];
}

/** The folder and its parents up to its repository's root. Outside a repository, the folder alone. */
export function findProjectFolders(folder: string): string[] {
  const ancestors = withAncestors(folder);
  const root = ancestors.findIndex((ancestor) => existsSync(join(ancestor, ".git")));
  return ancestors.slice(0, Math.max(root, 0) + 1);
}

/** The main checkout of a Git worktree. Its repository must name the worktree in return, as anyone can write a `.git`. */
export function findMainCheckout(worktree: string): string | undefined {
  const link = join(worktree, ".git");
  if (!isFile(link)) return undefined;
  const pathIn = (file: string): string =>
    resolveLinks(resolve(dirname(file), readText(file, limits.configBytes).replace("gitdir:", "").trim()));
  return tryOrUndefined(() => {
    const gitFolder = pathIn(link);
    const isKnown = pathIn(join(gitFolder, "gitdir")) === resolveLinks(link);
    return isKnown ? dirname(pathIn(join(gitFolder, "commondir"))) : undefined;
  });
}

/**
 * For a host that starts a project's server in the working folder. The project's folder stays if the command line
 * names a file in it, or if the working folder is in another repository: either could run what nobody approved.
 */
export function startFolderOf(config: ServerConfig, project: string, context: ScanContext): string {
  const { command = "", args = [], cwd } = config;
  const namesFile = [command, ...args].some((word) => !isAbsolute(word) && isFile(join(project, word)));
  const isInOtherRepository =
    !context.projectFolders.includes(project) && existsSync(join(context.workspace, ".git"));
  return cwd !== undefined || namesFile || isInOtherRepository ? project : context.cwd;
}

/** Where an administrator keeps a host's settings. */
export function systemFolder(
  { platform, variables }: Environment,
  name: string,
  macName = name,
  windowsFolder?: string,
): string {
  if (platform === "darwin") return join("/Library/Application Support", macName);
  if (platform === "win32") return windowsFolder ?? join(variables.ProgramData || "C:\\ProgramData", name);
  return join("/etc", name);
}

/** The path in a variable. A relative one starts at the environment's folder, which may not be this process's. */
export function pathVariable(name: string, { variables, cwd }: Environment): string | undefined {
  const path = variables[name];
  return path ? resolve(cwd, path) : undefined;
}

export function xdgConfigFolder(context: Environment): string {
  return pathVariable("XDG_CONFIG_HOME", context) ?? join(context.home, ".config");
}

/** Where desktop applications keep their settings. */
export function appFolder(environment: Environment): string {
  const { platform, variables, home } = environment;
  if (platform === "darwin") return join(home, "Library", "Application Support");
  if (platform === "win32") return variables.APPDATA || join(home, "AppData", "Roaming");
  return xdgConfigFolder(environment);
}

export function userLocation(provider: string, ...path: string[]): FileLocation {
  return { provider, scope: "user", path: resolve(...path) };
}

export function managedLocation(provider: string, ...path: string[]): FileLocation {
  return { provider, scope: "managed", path: resolve(...path) };
}

export function projectLocations(provider: string, folders: string[], files: string[]): FileLocation[] {
  return folders.flatMap((project) =>
    files.map((file) => ({ provider, scope: "project", path: join(project, file), project })),
  );
}

/** `.`, `./x` or `../x`: alone, or within a word as in `--db=./x`, `-I./x`, `file:./x` and `sqlite:///./x`. */
const DOTTED_PATH = /(?:^|^-\w|[=:,]|:\/{2,3})\.\.?(?:$|[\\/])/;

/** Whether the command, an argument or a variable is a relative path: it looks like one, or exists in the folder. */
export function pointsInto(folder: string, { command = "", args = [], env = {} }: ServerConfig): boolean {
  const existsInFolder = (path: string): boolean =>
    path !== "" && !isAbsolute(path) && existsSync(resolve(folder, path));
  const values = Object.values(env);
  return (
    [command, ...args, ...values].some((word) => DOTTED_PATH.test(word)) ||
    // A bare command is looked up on PATH, never in the folder.
    (/[\\/]/.test(command) && existsInFolder(command)) ||
    args.some((arg) => existsInFolder(arg.replace(/^--[\w-]+=/, ""))) ||
    // A plain word, as in `NODE_ENV=test`, names a folder only by chance.
    values.some((value) => /[\\/.]/.test(value) && existsInFolder(value))
  );
}
