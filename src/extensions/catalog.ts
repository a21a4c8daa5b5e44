import { type Dirent, existsSync, readdirSync, readlinkSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { McpcmdError, messageOf } from "../base/errors.ts";
import { asObject } from "../base/json.ts";
import { version } from "../base/version.ts";
import { cacheEntry } from "../formats/cache.ts";
import { fileStamp } from "../platform/files.ts";
import type { CommandPath } from "./manifest.ts";
import type { Head } from "./manifest-schema.ts";

const MANIFEST_FILE = "mcpcmd-extension.json";

/** The suffix of an old version that `ext add` has moved aside. It is used until the new one is in place. */
export const SUPERSEDED = "~superseded";

/** Increase this when `ManifestSummary` changes, so that older caches are ignored. */
const CACHE_FORMAT = 4;

/** The part of a manifest that is needed to find its commands and backends. */
export interface ManifestSummary extends Omit<Head, "commands" | "mock"> {
  /** The names of each namespace's commands. */
  namespaces: Record<string, string[]>;
  /** The description of each group of commands, by all its words. */
  groups?: Record<string, string>;
  /** The settings that it declares or uses. */
  settingKeys: string[];
  /** Why the manifest cannot be used. */
  problem?: string;
}

/** Where an extension was fetched from. */
export interface Download {
  /** A git URL with its `#ref`, or a tarball's URL or path, without any login or token. */
  location: string;
  /** The location was given with a login or a token. */
  hasLogin?: boolean;
  /** That form of it, for one that has just been fetched. It is never written to a file. */
  locationWithLogin?: string;
  /** The location without its ref, login and query, and so the same for every version. */
  source: string;
  commit?: string;
}

export interface Extension extends ManifestSummary {
  name: string;
  folder: string;
  /** Copied or linked by `ext add`, or given by path for one run. */
  origin: "copied" | "linked" | "path";
  /** For one that has just been fetched into a temporary folder. */
  download?: Download;
  /** For an installed extension: changes whenever its manifest does. */
  stamp?: string;
  /** For an extension given by path: the installed one of the same name. */
  overrides?: Extension;
  /** The other extensions of this run, whose settings may have the same variables. */
  others?: Extension[];
}

type CachedSummaries = Record<string, { stamp: string; summary: ManifestSummary } | undefined>;

/** Holds a folder, or a link to one, for each installed extension. */
export function extensionsFolder({ stateDir }: Environment): string {
  return join(stateDir, "extensions");
}

export function manifestPathOf(folder: string): string {
  return join(folder, MANIFEST_FILE);
}

export function commandPathsOf({ namespaces }: Extension): CommandPath[] {
  return Object.entries(namespaces).flatMap(([namespace, names]) =>
    names.map((name) => [namespace, name] as const),
  );
}

export function backendId({ name }: Extension, key: string): string {
  return `extension:${name}/${key}`;
}

/** The folder that a user means by the path of a folder or of its manifest. */
export function folderAt(path: string, { cwd }: Environment): string {
  const absolute = resolve(cwd, path);
  return basename(absolute) === MANIFEST_FILE ? dirname(absolute) : absolute;
}

/** The paths in `MCPCMD_EXT`, then the `given` ones. Of two extensions with one name, the later is used. */
export function extensionPaths(given: readonly string[], { variables }: Environment): string[] {
  return [...(variables.MCPCMD_EXT?.split(delimiter).filter(Boolean) ?? []), ...given];
}

/** The installed extensions, then those at `extensionPaths`, which override any of the same name. */
export async function findExtensions(
  paths: readonly string[],
  environment: Environment,
): Promise<Extension[]> {
  const installed = await installedExtensions(environment);
  const byName = new Map(installed.map((each) => [each.name, each]));
  for (const path of extensionPaths(paths, environment)) {
    const extension = await extensionAt(folderAt(path, environment));
    const overrides = installed.find(({ name }) => name === extension.name);
    byName.set(extension.name, { ...extension, overrides });
  }
  const all = [...byName.values()];
  return all.map((extension) => ({ ...extension, others: all.filter((other) => other !== extension) }));
}

/** The first extension that declares a namespace. One given by path may not take it from another. */
export function findNamespaceOwner(
  namespace: string,
  extensions: readonly Extension[],
  { notice }: Environment,
): Extension | undefined {
  const [owner, ...others] = extensions.filter(({ namespaces }) => Object.hasOwn(namespaces, namespace));
  // A broken manifest cannot say whether the namespace is its own.
  const likelyOwner =
    owner ??
    extensions.find(({ problem, origin, name }) => problem && (origin === "path" || name === namespace));
  if (likelyOwner?.problem) throw new McpcmdError("CONFIG_INVALID", likelyOwner.problem);
  if (!owner) return undefined;
  for (const other of others) {
    const clash = `The extension ${other.name} cannot have the namespace "${namespace}": it belongs to ${owner.name}.`;
    if (other.origin === "path") throw new McpcmdError("CONFIG_INVALID", clash);
    notice(clash);
  }
  return owner;
}

export async function extensionAt(folder: string, defaultName = basename(folder)): Promise<Extension> {
  const summary = await readSummary(folder);
  return { ...summary, name: summary.name ?? defaultName, folder, origin: "path" };
}

/** Copies come before links, so that editing a linked extension cannot take a namespace from a copy. */
export async function installedExtensions(environment: Environment): Promise<Extension[]> {
  const store = extensionsFolder(environment);
  const entries = listEntries(store, environment);
  if (entries.length === 0) return [];

  const cache = cacheEntry(environment, "extensions", "summaries");
  const stored = asObject(cache.read());
  const isCurrent = stored.version === version && stored.format === CACHE_FORMAT;
  const known = (isCurrent ? asObject(stored.summaries) : {}) as CachedSummaries;
  const summaries: CachedSummaries = {};
  const extensions: Extension[] = [];
  for (const entry of entries) {
    const path = join(store, entry.name);
    const origin = entry.isSymbolicLink() ? "linked" : "copied";
    const folder = origin === "linked" ? resolve(store, readlinkSync(path)) : path;
    const stamp = fileStamp(manifestPathOf(folder)) ?? "unreadable";
    const last = known[folder];
    const current =
      last?.stamp === stamp ? last : { stamp, summary: await readSummary(folder, last?.summary) };
    summaries[folder] = current;
    extensions.push({ ...current.summary, name: extensionName(entry), folder, origin, stamp });
  }
  if (extensions.some(({ folder }) => summaries[folder] !== known[folder]))
    cache.write({ version, format: CACHE_FORMAT, summaries });
  return extensions.sort((a, b) => (a.origin + a.name < b.origin + b.name ? -1 : 1));
}

function listEntries(store: string, { notice }: Environment): Dirent[] {
  try {
    const entries = existsSync(store) ? readdirSync(store, { withFileTypes: true }) : [];
    const names = new Set(entries.map(({ name }) => name));
    return entries
      .filter((entry) => entry.isDirectory() || entry.isSymbolicLink())
      .filter((entry) => entry.name === extensionName(entry) || !names.has(extensionName(entry)));
  } catch (error) {
    notice(`Cannot list the installed extensions: ${messageOf(error)}`);
    return [];
  }
}

function extensionName({ name }: Dirent): string {
  return name.endsWith(SUPERSEDED) ? name.slice(0, -SUPERSEDED.length) : name;
}

async function readSummary(folder: string, last?: ManifestSummary): Promise<ManifestSummary> {
  const { manifestIn, listNamespaces, readDocument } = await import("./manifest.ts");
  const { findSettingKeys } = await import("./setting-keys.ts");
  try {
    const manifest = manifestIn(readDocument(manifestPathOf(folder)));
    const { commands: _, mock: __, ...head } = manifest.head;
    return { ...head, ...listNamespaces(manifest.document), settingKeys: findSettingKeys(manifest) };
  } catch (error) {
    // The last known namespaces make its commands report the problem, and not an unknown name.
    // The last known settings keep another extension from receiving their variables.
    return {
      namespaces: last?.namespaces ?? {},
      settingKeys: last?.settingKeys ?? [],
      problem: messageOf(error),
    };
  }
}
