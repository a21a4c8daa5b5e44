import { McpcmdError } from "../base/errors.ts";
import { asArray, asObject, isObject, type JsonObject, parseJsonIfValid, toText } from "../base/json.ts";

const QUOTED_CHARACTERS = 4000;

/** The keys that the protocol gives a result. */
const FRAME_KEYS = [
  "content",
  "structuredContent",
  "contents",
  "messages",
  "skill",
  "description",
  "isError",
  "resultType",
  "ttlMs",
  "cacheScope",
  "_meta",
];

export const resultModes = ["auto", "structured", "content", "text"] as const;

/**
 * Which part of a result is wanted, as with `--result`.
 *
 * @example
 * const mode: ResultMode = "structured";
 */
export type ResultMode = (typeof resultModes)[number];

/** The blocks of a tool's result, a resource's contents, or a prompt's messages. */
export function blocksOf({ content, contents, messages }: JsonObject): JsonObject[] {
  const blocks = content ?? contents ?? asArray(messages).map((message) => asObject(message).content);
  // Some servers give their text, or their only block, without the list around it.
  return (Array.isArray(blocks) ? blocks : [blocks])
    .map((block) => (typeof block === "string" ? { type: "text", text: block } : block))
    .filter(isObject);
}

/** What a server has put in a result under keys of its own. */
export function unknownFieldsOf(result: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(result).filter(([key]) => !FRAME_KEYS.includes(key)));
}

/** A failure must not pass for a success because its flag is misspelled, or a block's type stands in for it. */
export function isToolError(result: JsonObject): boolean {
  const flag = result.isError ?? result.is_error ?? blocksOf(result)[0]?.type === "error";
  return flag !== false && /^(?:true|1)$/i.test(toText(flag));
}

function isText(block: JsonObject): block is { text: string } {
  return typeof block.text === "string" && [undefined, "text", "error"].includes(block.type as string);
}

function textOfBlock(block: JsonObject): unknown {
  return block.text ?? asObject(block.resource).text;
}

/**
 * The text blocks and the text of embedded resources, one after another on their own lines.
 *
 * @example
 * console.log(textOf(await files.callTool("read_text_file", { path: "notes.txt" })));
 */
export function textOf(result: JsonObject): string {
  return blocksOf(result)
    .map(textOfBlock)
    .filter((text) => typeof text === "string")
    .join("\n");
}

/** The object or list that a text spells, if it is JSON. */
export function parseStructure(text: string): unknown {
  return /^\s*[[{]/.test(text) ? parseJsonIfValid(text.trimStart(), "The response") : undefined;
}

/**
 * The part of a result that a mode asks for. `notice` is told of the blocks that the mode `text` leaves out.
 * `redact` is applied to whatever a notice or an error quotes from the result.
 *
 * @example
 * const value = selectResult(await session.callTool("add", { a: 2, b: 3 }), "auto");
 */
export function selectResult(
  result: JsonObject,
  mode: ResultMode,
  notice?: (message: string) => void,
  redact: (text: string) => string = (text) => text,
): unknown {
  // A secret that is cut in two can no longer be recognized.
  const quote = (text: string): string => redact(text).slice(0, QUOTED_CHARACTERS);
  const { structuredContent } = result;
  const blocks = blocksOf(result);
  const keys = Object.keys(unknownFieldsOf(result));
  // An empty text would hide the data that a faulty server has put under keys of its own.
  if (mode !== "structured" && keys.length > 0 && blocks.length === 0 && structuredContent === undefined) {
    if (mode === "auto") return result;
    throw missingPartError("content", result, quote(`It has only ${keys.join(", ")}.`));
  }
  switch (mode) {
    case "text":
      return allText(result, quote, notice);
    case "content":
      return blocks;
    case "auto":
      return structuredContent ?? (blocks.every(isText) ? textOf(result) : blocks);
    case "structured": {
      const structure = structuredContent === undefined ? parseStructure(textOf(result)) : structuredContent;
      if (structure !== undefined) return structure;
      throw missingPartError(
        "structured content",
        result,
        textOf(result) && `Its text is: ${quote(textOf(result))}`,
      );
    }
  }
}

/** A block in a few words, such as `image, image/png, 2048 bytes`. */
export function describeBlock(outer: JsonObject): string {
  const { type = "blob", mimeType, uri, path, data, blob } = { ...outer, ...asObject(outer.resource) };
  const encoded = data ?? blob;
  const size = typeof encoded === "string" && `${Buffer.byteLength(encoded, "base64")} bytes`;
  return [type, mimeType, uri, path, size].filter(Boolean).map(toText).join(", ");
}

/** The text blocks, the text of embedded resources and the URIs of links. */
function allText(
  result: JsonObject,
  quote: (text: string) => string,
  notice?: (message: string) => void,
): string {
  const texts: string[] = [];
  const leftOut: JsonObject[] = [];
  const blocks = blocksOf(result);
  for (const block of blocks) {
    const text = block.type === "resource_link" ? block.uri : textOfBlock(block);
    if (typeof text === "string") texts.push(text);
    // A block that was saved to a file has its path in place of its data, and is not lost.
    else if ((block.path ?? asObject(block.resource).path) === undefined) leftOut.push(block);
  }

  const described = leftOut.map((block) => `[${describeBlock(block)}]`).join(", ");
  if (blocks.length === 0 && result.structuredContent !== undefined) {
    throw missingPartError("text", result, "It has only structured content.");
  }
  if (described && texts.length === 0)
    throw missingPartError("text", result, `It has only ${quote(described)}.`);
  if (described) notice?.(`Left out, as it is not text: ${quote(described)}`);
  return texts.join("\n");
}

/** With `--result`, a failure prints no data, so the message quotes what the result has instead. */
function missingPartError(part: string, result: JsonObject, instead: string): McpcmdError {
  const message = `The call ran, but its result has no ${part}. ${instead}`;
  return new McpcmdError("MCP_PROTOCOL_ERROR", message.trimEnd(), {}, result);
}
