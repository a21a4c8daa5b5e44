import type { Environment } from "../../base/environment.ts";
import { remediation } from "../../base/shell.ts";
import { unknownName } from "../../base/suggest.ts";
import { commandPathsOf, type Extension, findNamespaceOwner } from "../../extensions/catalog.ts";
import {
  type CommandContext,
  checkCommand,
  type DeclaredCommand,
  type ReservedNames,
} from "../../extensions/command-check.ts";
import { type CommandPath, type Manifest, manifestIn } from "../../extensions/manifest.ts";
import { readCachedManifest } from "../../extensions/manifest-cache.ts";
import { requireValid } from "../../formats/document.ts";

const manifests = new WeakMap<Extension, Manifest>();

/** One command of an extension. The others in its manifest are not checked, so a broken one breaks no other. */
export async function loadDeclaredCommand(
  extension: Extension,
  path: CommandPath,
  reserved: ReservedNames,
  environment: Environment,
): Promise<DeclaredCommand> {
  const manifest = manifests.getOrInsertComputed(extension, () =>
    manifestIn(readCachedManifest(extension, environment)),
  );
  const spec = requireValid(await checkCommand(manifest, path, commandContext(reserved, environment)));
  return { name: path.join(" "), path, spec, extension, document: manifest.document };
}

/** The command with these words, such as "orders lookup", for a caller that has no flags of its own to reserve. */
export function findDeclaredCommand(
  name: string,
  extensions: readonly Extension[],
  environment: Environment,
): Promise<DeclaredCommand> {
  const owner = findNamespaceOwner(name.split(" ")[0] ?? "", extensions, environment);
  const path = owner && commandPathsOf(owner).find((words) => words.join(" ") === name);
  if (path) return loadDeclaredCommand(owner, path, { commands: new Set(), flags: new Set() }, environment);
  const known = extensions.flatMap(commandPathsOf).map((words) => words.join(" "));
  const message = `No extension has the command "${name}".`;
  throw unknownName("USAGE_ERROR", message, name, known, remediation("ext", "list"));
}

export function commandContext(reserved: ReservedNames, environment: Environment): CommandContext {
  return {
    reserved,
    readPipelineFlags: async (path) => (await import("./pipeline.ts")).readPipelineFlags(path, environment),
  };
}
