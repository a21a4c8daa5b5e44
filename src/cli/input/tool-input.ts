import { resolve } from "node:path";
import { argumentsOf, type Input } from "../../actions/input.ts";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, messageOf } from "../../base/errors.ts";
import { isObject, type JsonObject, parseJsonIfValid } from "../../base/json.ts";
import { refuseRepeatedKey } from "../../base/repeated-key.ts";
import type { OptionTable, OptionValues } from "../../formats/options.ts";
import type { Pair } from "../../tools/arguments.ts";
import {
  isPipe,
  readInputFile,
  readStdin,
  readStdinIfItComes,
  stdinIsDevice,
  stdinIsRedirected,
} from "./stdin.ts";

const NO_ARGUMENTS_ADVICE = "To send no arguments, pass --input '{}'.";

export const inputOptions = {
  input: { type: "string", placeholder: "JSON", description: "The arguments as one JSON object" },
  inputFile: {
    type: "string",
    placeholder: "PATH",
    description: "Read that object from a file, or - for stdin",
  },
} as const satisfies OptionTable;

/** Reads as much of the input as can be read before connecting, so that a mistake starts no server. */
export async function readInput(
  words: readonly string[],
  { input, inputFile }: OptionValues<typeof inputOptions>,
  environment: Environment,
): Promise<Input> {
  const sources = [
    input !== undefined && "--input",
    inputFile !== undefined && "--input-file",
    words.length > 0 && "pairs",
  ].filter(Boolean);
  if (sources.length > 1) {
    throw new McpcmdError(
      "INPUT_SOURCE_INVALID",
      `Give the arguments one way, not as ${sources.join(" and ")}.`,
    );
  }
  if (input?.trim() === "") {
    // More likely a failed `$(…)` than a wish to call the tool without arguments.
    throw new McpcmdError("INVALID_JSON_INPUT", `--input is empty. ${NO_ARGUMENTS_ADVICE}`);
  }
  if (input !== undefined) return requireArguments(input, "--input");
  if (inputFile === "-") return requireArguments(await readStdin(environment), "Stdin");
  if (inputFile !== undefined)
    return requireArguments(await readInputFile(inputFile, environment), inputFile);
  // Stdin is left alone here. In a `while read` loop it holds the next lines, which may well be JSON.
  if (words.length > 0) return readPairs(words, environment);
  if (stdinIsDevice()) return {};

  return async (action, call) => {
    const schema = (await import("../../tools/schema-reader.ts")).SchemaReader.of(action.inputSchema);
    if (schema.takesNothing()) return {};
    const text = await readStdinIfItComes({ ...environment, signal: call.signal }, NO_ARGUMENTS_ADVICE);
    // When the command before the pipe fails, a write must not go ahead without its filter.
    const needsInput = schema.fields().length > 0 && !(await action.isReadOnly(call)) && stdinIsRedirected();
    return needsInput ? requireArguments(text, "Stdin") : ((await parseArguments(text, "Stdin")) ?? {});
  };
}

async function readPairs(words: readonly string[], environment: Environment): Promise<Input> {
  if (words.filter((word) => /^[^=]+@=-$/.test(word)).length > 1)
    throw new McpcmdError("INPUT_SOURCE_INVALID", "Only one pair can read stdin.");
  const pairs = await Promise.all(words.map((word) => parsePair(word, environment)));
  const empty = pairs.find(({ isEmptyPipe }) => isEmptyPipe);
  if (!empty) return pairs;
  return async (action, call) => {
    if (await action.isReadOnly(call)) return argumentsOf(pairs, action, call);
    const message = `The pipe for "${empty.key}" is empty, so nothing was sent. To send empty text, write ${empty.key}=`;
    throw new McpcmdError("INPUT_SOURCE_INVALID", message);
  };
}

export async function requireArguments(
  text: string,
  source: string,
  advice = NO_ARGUMENTS_ADVICE,
): Promise<JsonObject> {
  const args = await parseArguments(text, source);
  if (args) return args;
  throw new McpcmdError("INPUT_SOURCE_INVALID", `${source} is empty, so nothing was sent. ${advice}`);
}

/** `undefined` for text with nothing in it but space and comments. */
async function parseArguments(text: string, source: string): Promise<JsonObject | undefined> {
  const value = parseJsonIfValid(text, source) ?? (await parseWithComments(text, source));
  refuseRepeatedKey(text, source);
  if (value === undefined || isObject(value)) return value;
  throw new McpcmdError(
    "INVALID_JSON_INPUT",
    `${source} must hold a JSON object, such as {"name": "value"}.`,
  );
}

/** Comments and trailing commas are forgiven, and any other fault gets its line. */
async function parseWithComments(text: string, source: string): Promise<unknown> {
  const { parseJsonc } = await import("../../formats/jsonc.ts");
  try {
    return parseJsonc(text, source).value;
  } catch (error) {
    throw new McpcmdError("INVALID_JSON_INPUT", messageOf(error));
  }
}

async function parsePair(word: string, environment: Environment): Promise<Pair & { isEmptyPipe?: boolean }> {
  const [, key, operator, text = ""] = /^([^=]+?)([:@]?=)(.*)$/s.exec(word) ?? [];
  if (key === undefined || word.startsWith("{")) {
    const advice = word.startsWith("{")
      ? "Pass JSON with --input."
      : "Write key=value, key:=json or key@=path.";
    throw new McpcmdError("USAGE_ERROR", `"${word.slice(0, 80)}" is not a pair. ${advice}`);
  }
  if (operator === "=") return { key, text, mayBeJson: true };
  if (operator === "@=") {
    const path = text === "-" ? undefined : resolve(environment.cwd, text);
    const options = { ignoreBOM: true };
    const content = await (path
      ? readInputFile(path, environment, options)
      : readStdin(environment, options));
    return { key, text: content, isEmptyPipe: content === "" && (!path || isPipe(path)) };
  }
  const value = parseJsonIfValid(text, `Argument "${key}"`);
  if (value === undefined) {
    const message = `The value after ${key}:= is not JSON. For text, write ${key}=…`;
    throw new McpcmdError("INVALID_JSON_INPUT", message, { field: key });
  }
  refuseRepeatedKey(text, `Argument "${key}"`);
  return { key, value };
}
