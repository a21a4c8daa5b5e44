import { pMapIterable, pMapSkip } from "p-map";
import { McpcmdError, toMcpcmdError } from "../base/errors.ts";
import { asObject, isObject, type JsonObject } from "../base/json.ts";
import { refuseRepeatedKey } from "../base/repeated-key.ts";
import { isAccessFailure } from "../client/connection.ts";
import type { Session } from "../client/session.ts";
import { parseJsonc } from "../formats/jsonc.ts";
import type { Action, Call } from "./action.ts";
import { BatchWindow } from "./batch-window.ts";
import { toolAction } from "./tool.ts";

const EXAMPLE = '{"tool": "add", "arguments": {"a": 2, "b": 3}}';
const KEYS = new Set(["tool", "arguments", "id"]);

export interface BatchOptions {
  concurrency: number;
  /** Send every line, also after one has failed. */
  keepGoing?: boolean;
  /** Send the arguments as they are, also to a tool that the server does not list. */
  unchecked?: boolean;
  /** Called just before a line's call is sent. */
  onSend(line: number): void;
  /** Called with the duration of each call that reached the server. */
  onTimed?: (ms: number) => void;
}

/** What became of one line. An error has the line's number, and `sent: false` if the call never left. */
export interface BatchAnswer {
  line: number;
  id?: unknown;
  data?: unknown;
  error?: McpcmdError;
}

/** Answers each line that holds something, in order. Lines are read only as fast as answers are taken. */
export async function* runBatch(
  session: Session,
  lines: AsyncIterable<string>,
  call: Call,
  options: BatchOptions,
): AsyncIterable<BatchAnswer> {
  const { concurrency, keepGoing, unchecked, onSend, onTimed } = options;
  // Only calls that run one at a time can rely on those before them.
  const stopsWrites = concurrency === 1 && !keepGoing;
  const window = new BatchWindow(concurrency);
  let failedLine: number | undefined;

  async function findTool(name: string): Promise<Action> {
    if (session.failure) throw new McpcmdError(session.failure.code, "Not sent, because the server is gone.");
    const tool = await toolAction(session, name, call, { unchecked });
    if (failedLine === undefined || (await tool.isReadOnly(call))) return tool;
    const message = `Not sent, because line ${failedLine} failed and "${name}" is not marked read-only. --keep-going sends such lines.`;
    throw new McpcmdError("POLICY_DENIED", message);
  }

  async function answer(text: string, line: number): Promise<BatchAnswer | undefined> {
    let id: unknown;
    let startedAt: number | undefined;
    try {
      const value = parseLine(text);
      if (value === undefined) return undefined;
      id = asObject(value).id;
      const { name, args } = readLine(value);
      const tool = await findTool(name);
      startedAt = performance.now();
      onSend(line);
      const data = await tool.run(args, call);
      onTimed?.(performance.now() - startedAt);
      return { line, id, data };
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      const sentAt = precedesSending(error) ? undefined : startedAt;
      const wasSent = sentAt !== undefined;
      if (wasSent) onTimed?.(performance.now() - sentAt);
      if (stopsWrites) failedLine ??= line;
      return { line, id, data: error.data, error: error.with({ line, ...(!wasSent && { sent: false }) }) };
    }
  }

  async function answerInWindow(text: string, index: number): Promise<BatchAnswer | typeof pMapSkip> {
    const line = index + 1;
    const answered = await answer(text, line);
    if (answered) window.hold(line, answered.data);
    else window.release(line);
    return answered ?? pMapSkip;
  }

  const backpressure = Number.POSITIVE_INFINITY;
  for await (const answered of pMapIterable(window.admit(lines), answerInWindow, {
    concurrency,
    backpressure,
  })) {
    yield answered;
    window.release(answered.line);
  }
}

/** Whether a call's error shows that it never reached its tool. One that may have has an `outcome`. */
function precedesSending({ code, details }: McpcmdError): boolean {
  if (details.outcome !== undefined || details.taskId !== undefined) return false;
  return (
    isAccessFailure(code) || ["INVALID_ARGUMENTS", "CONNECTION_LOST", "CANCELLED", "TIMEOUT"].includes(code)
  );
}

function parseLine(text: string): unknown {
  if (!text.isWellFormed()) throw new McpcmdError("INVALID_JSON_INPUT", "The line is not UTF-8 text.");
  let value: unknown;
  try {
    value = parseJsonc(text, "The line").value;
  } catch (error) {
    if (toMcpcmdError(error).code === "LIMIT_EXCEEDED") throw error;
    throw badLine("The line is not valid JSON.");
  }
  refuseRepeatedKey(text, "The line");
  return value;
}

function readLine(value: unknown): { name: string; args: JsonObject } {
  if (!isObject(value)) throw badLine("The line is not a JSON object.");
  // A misspelt "arguments" must not become a call without any.
  const stray = Object.keys(value).find((key) => !KEYS.has(key));
  if (stray !== undefined) throw badLine(`Unknown key "${stray.slice(0, 80)}".`);
  const args = value.arguments === undefined ? {} : value.arguments;
  if (typeof value.tool !== "string") throw badLine('The line needs "tool", the name of a tool.');
  if (!isObject(args)) throw badLine('"arguments" must be an object.');
  return { name: value.tool, args };
}

function badLine(problem: string): McpcmdError {
  return new McpcmdError("INVALID_JSON_INPUT", `${problem} A call takes one line, such as ${EXAMPLE}`);
}
