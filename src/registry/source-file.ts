import { statSync } from "node:fs";
import { basename, extname } from "node:path";
import { McpcmdError, systemCodeOf, tryOrUndefined } from "../base/errors.ts";
import { asObject, isObject, type JsonObject, type KeyPath, valueAtKeys } from "../base/json.ts";
import { limits } from "../base/limits.ts";
import { type Document, invalidFile, type Problem, problemAt } from "../formats/document.ts";
import { type KeyFilter, pruneJson } from "../formats/json-prune.ts";
import { parseJsonc } from "../formats/jsonc.ts";
import { describeFileError, readText } from "../platform/files.ts";
import type { ServerSource } from "./server.ts";

const WRITE_PERMISSIONS = 0o222;

/** A host's plugin or extension. */
export interface Plugin {
  /** As the host's settings name it, such as `name@marketplace`. */
  id: string;
  root: string;
  isEnabled: boolean;
  manifest?: JsonObject;
  /** The user's values for its settings. */
  options?: JsonObject;
  /** The project that holds its files, which then need approval. */
  project?: string;
}

/** A file that may define servers. */
export interface FileLocation extends ServerSource {
  /** The project folder that the file belongs to, if it is a project's. */
  project?: string;
  plugin?: Plugin;
  /** Where its servers are, in a file that is about more than one plugin. */
  serversAt?: KeyPath;
  /** It holds a list, and not an object. */
  isList?: boolean;
  /** For settings that are in a variable and not in a file. */
  givenText?: string;
  /** It was given with `--config`, so it is an error if it is missing or broken. */
  isRequired?: boolean;
  /** The keys to parse, for a JSON file that may be huge. */
  keyFilter?: KeyFilter;
  /** A file without this text counts as missing, and is not parsed. */
  mustContain?: string;
}

/** A file as it was read. Reading never throws: what is wrong is in `problems`. */
export interface SourceFile extends FileLocation {
  status: "ok" | "missing" | "invalid";
  text: string;
  document: Document;
  /** Empty unless the file was read. */
  content: JsonObject;
  /** What is wrong with the file as a whole. Each entry keeps its own. */
  problems: Problem[];
}

export function missingFile(place: FileLocation): SourceFile {
  const { path, isRequired } = place;
  const document: Document = { path, value: undefined, lineOf: () => 1 };
  const problems = isRequired ? [{ path, message: "there is no such file." }] : [];
  return { ...place, status: "missing", text: "", document, content: {}, problems };
}

/** Reads a file that exists. */
export async function readSourceFile(place: FileLocation): Promise<SourceFile> {
  const { path, keyFilter, givenText } = place;
  const file: SourceFile = { ...missingFile(place), problems: [] };
  try {
    // A repository can hold a link to a device or a pipe, and reading that would never end.
    if (place.project !== undefined && !statSync(path).isFile())
      throw invalidFile([{ path, message: "it is not a file." }]);
    const text = givenText ?? readText(path, limits.configBytes);
    if (place.mustContain !== undefined && !text.includes(place.mustContain)) return file;
    file.text = keyFilter ? pruneJson(text, keyFilter) : text;
    file.document = (await parserFor(path))(file.text, path);
    if (!place.isList) file.content = objectAt(file, []);
  } catch (error) {
    if (!(error instanceof McpcmdError)) throw error;
    const message = systemCodeOf(error.cause)
      ? `it cannot be read: ${describeFileError(error.cause)}.`
      : error.message;
    file.problems = (error.details.problems as Problem[] | undefined) ?? [{ path, message }];
  }
  if (file.text === "" && !place.isRequired && isSandboxStub(path)) return missingFile(place);
  file.status = file.problems.length > 0 ? "invalid" : "ok";
  return file;
}

/**
 * An agent's sandbox, such as Claude Code's, keeps a config file from being created by mounting the null device at its
 * path. Outside the sandbox, that shows as an empty file without write permission.
 */
function isSandboxStub(path: string): boolean {
  const stats = tryOrUndefined(() => statSync(path));
  if (stats?.isCharacterDevice())
    return stats.rdev === statSync("/dev/null", { throwIfNoEntry: false })?.rdev;
  return stats?.isFile() === true && stats.size === 0 && (stats.mode & WRITE_PERMISSIONS) === 0;
}

async function parserFor(path: string): Promise<(text: string, path: string) => Document> {
  const extension = extname(path).toLowerCase();
  if (basename(path) === ".env") {
    const { parseEnv } = await import("node:util");
    return (text) => ({ path, value: { ...parseEnv(text) }, lineOf: () => 1 });
  }
  if (extension === ".toml") return (await import("../formats/toml.ts")).parseToml;
  if (extension === ".yaml" || extension === ".yml") return (await import("../formats/yaml.ts")).parseYaml;
  return parseJsonc;
}

/** The object at these keys. Any other value there is recorded as a problem of the file. */
export function objectAt(file: SourceFile, at: KeyPath): JsonObject {
  const value = valueAtKeys(file.document.value, at) ?? {};
  if (!isObject(value)) file.problems.push(problemAt(file.document, at, "expected an object."));
  return asObject(value);
}
