import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, tryOrUndefined } from "../../base/errors.ts";
import { remediation } from "../../base/shell.ts";
import { unknownName } from "../../base/suggest.ts";

const EXTENSION = /\.ya?ml$/i;

function pipelinesFolder({ stateDir }: Environment): string {
  return join(stateDir, "pipelines");
}

/** A pipeline's path or file name, without `.yaml`. */
export function withoutExtension(path: string): string {
  return path.replace(EXTENSION, "");
}

/** The names that `run` takes in place of a path. */
export function savedPipelines(environment: Environment): string[] {
  const folder = pipelinesFolder(environment);
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.filter((file) => EXTENSION.test(file)).map(withoutExtension);
}

/** For a folder, the pipelines in and below it, in order of name. Any other reference stands for itself. */
export function pipelinesAt(reference: string, environment: Environment): string[] {
  const path = tryOrUndefined(() => locatePipeline(reference, environment));
  if (!path || !statSync(path).isDirectory()) return [reference];
  const files = yamlFilesBelow(path).sort();
  if (files.length === 0) throw new McpcmdError("CONFIG_INVALID", `There is no pipeline file in ${path}.`);
  return files.map((file) => join(reference, file));
}

/** Hidden files and installed packages are not the user's pipelines. */
function yamlFilesBelow(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const { name } = entry;
    if (name.startsWith(".") || name === "node_modules") return [];
    if (entry.isDirectory()) return yamlFilesBelow(join(folder, name)).map((file) => join(name, file));
    return EXTENSION.test(name) ? name : [];
  });
}

/**
 * The file that a path or a name stands for. `neighbours` is the folder of the pipeline that asks. A name on
 * the command line never means a YAML file of the working folder, which may be a stranger's.
 */
export function locatePipeline(reference: string, environment: Environment, neighbours?: string): string {
  const asPath = resolve(neighbours ?? environment.cwd, reference);
  const isName = !/[\\/]/.test(reference) && !EXTENSION.test(reference);
  const folders = isName ? [...(neighbours ? [neighbours] : []), pipelinesFolder(environment)] : [];
  const named = folders.flatMap((folder) => [".yaml", ".yml"].map((end) => join(folder, reference + end)));
  const path = [...named, asPath].find((candidate) => existsSync(candidate));
  // A link's target is where the files that it names are. A pipe, as from `<(…)`, has no real path.
  if (path) return statSync(path).isFile() ? realpathSync(path) : path;

  const message = isName
    ? `There is no pipeline named "${reference}" in ${folders.join(" or ")}.`
    : `There is no pipeline file ${asPath}.`;
  const nearby = existsSync(`${asPath}.yaml`) ? [`${reference}.yaml`] : [];
  const known = [...nearby, ...savedPipelines(environment)];
  throw unknownName("CONFIG_INVALID", message, reference, known, remediation("help", "run"));
}
