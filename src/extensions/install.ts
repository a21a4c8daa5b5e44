import {
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { McpcmdError, messageOf } from "../base/errors.ts";
import { isWithin, makePrivateFolder } from "../platform/files.ts";
import { withLock } from "../platform/process-lock.ts";
import { type Extension, extensionsFolder, installedExtensions, SUPERSEDED } from "./catalog.ts";
import { deleteLogin, saveLogin } from "./download-login.ts";
import { SettingStore } from "./setting-store.ts";
import {
  DOWNLOAD_FILE,
  describeSource,
  hasSameSource,
  readDownload,
  readSource,
  SOURCE_FILE,
} from "./source.ts";
import { type ValidationContext, validateExtension } from "./validate.ts";

export interface InstallOptions {
  link?: boolean;
  /** Replace an extension of the same name from another source. */
  force?: boolean;
  /** Keep the replaced extension's settings, which are otherwise removed. */
  keepSettings?: boolean;
}

/** Checks an extension and installs it. After a failure or a kill, this version or the earlier one is in use. */
export function installExtension(
  extension: Extension,
  { link = false, force = false, keepSettings = false }: InstallOptions,
  context: Omit<ValidationContext, "extensions">,
  environment: Environment,
): Promise<Extension> {
  const { name } = extension;
  return withLock(extensionsFolder(environment), environment, async () => {
    const extensions = await installedExtensions(environment);
    await validateExtension(extension, { ...context, extensions });
    const earlier = extensions.find((each) => each.name === name);
    const settings = new SettingStore({ ...extension, overrides: earlier }, environment);
    const otherOwner = settings.otherOwner();
    const isUpgrade = earlier !== undefined && hasSameSource(earlier, extension);
    if (otherOwner !== undefined && !isUpgrade && !force) {
      const message = `The name ${name} is taken by an extension from ${describeSource(otherOwner)}. Pass --force to replace it and remove its settings. If this is a version of the same extension, pass --force --keep-settings.`;
      throw new McpcmdError("USAGE_ERROR", message);
    }

    // In this order, the version that is in use after a kill has its own settings and no others.
    const inherits = otherOwner === undefined || keepSettings;
    await settings.assignTo(inherits ? undefined : otherOwner);
    const earlierDownload = earlier && readDownload(earlier);
    placeExtension(extension, link, environment);
    if (inherits) await settings.assignTo(readSource(extension));
    else await removeSettings(name, settings, environment);
    await deleteLogin(name, earlierDownload, environment);
    await saveLogin(extension, environment);
    // Listing it now caches its summary, which is impossible later if the home becomes read-only.
    return (await installedExtensions(environment)).find((each) => each.name === name) ?? extension;
  });
}

/** Removes an extension and its settings. For a linked one, only the link is removed. */
export function removeExtension(extension: Extension, environment: Environment): Promise<void> {
  const { name } = extension;
  const settings = new SettingStore(extension, environment);
  return withLock(extensionsFolder(environment), environment, async () => {
    // Record the owner first, so that settings left by a kill never reach another extension of this name.
    await settings
      .assignTo(readSource(extension))
      .catch((error: unknown) => environment.debug?.(messageOf(error)));
    await deleteLogin(name, readDownload(extension), environment);
    withWorkFolder(`remove ${name}`, environment, (work) => {
      const target = join(extensionsFolder(environment), name);
      finishReplacement(target, work);
      discard(target, work);
    });
    await removeSettings(name, settings, environment);
  });
}

function removeSettings(name: string, settings: SettingStore, { notice }: Environment): Promise<void> {
  return settings
    .clear()
    .catch((error: unknown) => notice(`Not all settings of ${name} could be removed. ${messageOf(error)}`));
}

function placeExtension(extension: Extension, link: boolean, environment: Environment): void {
  withWorkFolder(`install ${extension.name}`, environment, (work) => {
    const store = extensionsFolder(environment);
    makePrivateFolder(store);
    const source = readSource(extension);
    const [draft, target] = [join(work, "new"), join(store, extension.name)];
    if (link) {
      if (isWithin(realpathSync(store), source)) throw new Error("an installed copy cannot be linked to");
      symlinkSync(source, draft, "junction");
    } else {
      const folder = realpathSync(extension.folder);
      copyFolder(folder, draft, folder, realpathSync(environment.stateDir));
      writeFileSync(join(draft, SOURCE_FILE), source);
      if (extension.download) {
        const { locationWithLogin: _, ...recorded } = extension.download;
        writeFileSync(join(draft, DOWNLOAD_FILE), JSON.stringify(recorded), { mode: 0o600 });
      }
    }
    finishReplacement(target, work);
    // A folder cannot be replaced atomically, so the old one moves to a name that the catalog also reads.
    if (entryExists(target)) renameSync(target, target + SUPERSEDED);
    try {
      renameSync(draft, target);
    } finally {
      finishReplacement(target, work);
    }
  });
}

/** Discards a superseded version if the new one is in place, and restores it otherwise. */
function finishReplacement(target: string, work: string): void {
  const superseded = target + SUPERSEDED;
  if (!entryExists(superseded)) return;
  if (entryExists(target)) discard(superseded, work);
  else renameSync(superseded, target);
}

/** Deleting a folder is not atomic, so it is moved to the work folder and deleted there. */
function discard(path: string, work: string): void {
  renameSync(path, join(work, crypto.randomUUID()));
}

/** Unlike `existsSync`, this is true of a link whose folder is gone. */
function entryExists(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** Provides an empty folder on the same disk as the extensions, so that a rename can add or remove one. */
function withWorkFolder(task: string, { stateDir }: Environment, use: (work: string) => void): void {
  const work = join(stateDir, "extensions.work");
  const clear = (): void => rmSync(work, { recursive: true, force: true });
  try {
    clear();
    makePrivateFolder(work);
    try {
      use(work);
    } finally {
      clear();
    }
  } catch (error) {
    throw new McpcmdError("CONFIG_INVALID", `Cannot ${task}: ${messageOf(error)}.`).causedBy(error);
  }
}

/** Unlike `cpSync`, this keeps links working, and can copy a folder that holds mcpcmd's own state. */
function copyFolder(from: string, to: string, root: string, stateDir: string): void {
  mkdirSync(to);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, copy] = [join(from, entry.name), join(to, entry.name)];
    if ([".git", SOURCE_FILE, DOWNLOAD_FILE].includes(entry.name.toLowerCase()) || source === stateDir)
      continue;
    if (entry.isDirectory()) copyFolder(source, copy, root, stateDir);
    else if (entry.isFile()) copyFileSync(source, copy);
    else if (entry.isSymbolicLink()) {
      const target = resolve(from, readlinkSync(source));
      symlinkSync(isWithin(root, target) ? relative(dirname(source), target) || "." : target, copy);
    }
  }
}
