/** What `--compact` prints. */
import { counted } from "../../base/counted.ts";
import type { McpcmdError } from "../../base/errors.ts";
import { asObject, isObject, type JsonObject } from "../../base/json.ts";
import { blocksOf, parseStructure } from "../../tools/results.ts";
import type { Context, Outcome } from "../command.ts";
import { maxInlineBytesOf } from "../global-flags.ts";
import { compactText, jsonInLines, partsOf, shapeOf, unquoteJson } from "./compact-text.ts";
import { spill, withSpillFolder } from "./spill.ts";
import { Terminal } from "./terminal.ts";

const START_BYTES = 2000;

/** Views are drawn for this, so that they have no colours and no wrapped lines even on a terminal. */
const plain = new Terminal({ write: async () => {} }, {});

export async function compactOutcome(
  { data, view, parts, isResult }: Outcome,
  context: Context,
): Promise<string> {
  if (isResult) return compactResult(asObject(data), context);
  return withinLimit(parts?.() ?? [view ? view(plain) : data], context);
}

/** The error with all that a model needs in its message, and the text of whatever arrived in spite of it. */
export async function compactFailure(
  error: McpcmdError,
  context: Context,
): Promise<{ error: McpcmdError; dataText?: string }> {
  const { code, data, details, message } = error;
  if (code === "TOOL_ERROR" && isObject(data) && "isError" in data) {
    // The message quotes the start of the result's text.
    const [subject] = message.split(/(?<= failed)[:.]/, 1);
    return { error: error.with({ message: `${subject}: ${await compactResult(data, context)}` }) };
  }
  const schema = asObject(details.request).requestedSchema;
  if (schema) {
    const { fieldsView } = await import("./views.ts");
    const question = message.replace("that fits error.request.requestedSchema", "of these fields");
    return { error: error.with({ message: `${question}\n${fieldsView(plain, schema)}` }) };
  }
  const hasMore = data !== undefined && code !== "TOOL_ERROR" && !context.report.isBare;
  return {
    error,
    dataText: hasMore ? await withinLimit([withoutErrorsIn(message, data)], context) : undefined,
  };
}

export async function compactResult(result: JsonObject, context: Context): Promise<string> {
  const hasBinary = blocksOf(result).some(
    (block) => block.data ?? block.blob ?? asObject(block.resource).blob,
  );
  if (!hasBinary) return withinLimit(partsOf(result), context);
  const { MediaFolder } = await import("../../tools/save-media.ts");
  const { environment } = context;
  const saved = withSpillFolder(environment, (folder) => new MediaFolder(folder, environment).save(result));
  // With nowhere to write, the data itself must be printed.
  return withinLimit(saved ? partsOf(saved) : [result], context);
}

/** The parts as text or, above the limit, their start, their shape and the file that has them all. */
async function withinLimit(parts: readonly unknown[], { flags, environment }: Context): Promise<string> {
  const text = parts.map(compactText).join("\n");
  const limit = maxInlineBytesOf(flags);
  if (Buffer.byteLength(text) <= limit) return text;

  const structure = parts.length === 1 ? unquoteJson(parts[0]) : text;
  const isText = typeof structure === "string";
  const content = isText ? text : jsonInLines(structure);
  const json = isText ? parseStructure(text) : structure;
  const file = await spill(content, environment, json === undefined ? "txt" : "json");
  if (!file) return text;
  const size = `${Buffer.byteLength(content)} bytes, ${counted(countLines(content), "line")}`;
  const shape = json === undefined ? "text" : `JSON ${shapeOf(json)}`;
  return `${startOf(text, Math.min(limit, START_BYTES))}\n[Cut. All of it (${size}, ${shape}) is in ${file.path}]`.trimStart();
}

/** Whole lines, if those fill at least half of the room. */
function startOf(text: string, bytes: number): string {
  const start = text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
  const lineEnd = start.lastIndexOf("\n");
  return lineEnd * 2 > start.length ? start.slice(0, lineEnd) : start;
}

function countLines(text: string): number {
  let count = text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The data without the errors that the message has quoted already. */
function withoutErrorsIn(message: string, data: unknown): unknown {
  const isQuoted = ({ message: own }: JsonObject): boolean =>
    typeof own === "string" && message.includes(own);
  return JSON.stringify(data, (key, value) =>
    key === "error" && isQuoted(asObject(value)) ? undefined : value,
  );
}
