import type { Call } from "../actions/action.ts";
import { McpcmdError } from "../base/errors.ts";
import { isObject, type JsonObject, parseJsonIfValid } from "../base/json.ts";
import { refuseRepeatedKey } from "../base/repeated-key.ts";
import type { Context } from "./command.ts";
import { timeoutMsOf } from "./global-flags.ts";

/**
 * How a command's calls meet the user: Ctrl+C and `--timeout` end them, progress shows on a terminal, and a
 * server's questions are answered by `--answer` in order, and after those by asking.
 */
export function createCall(context: Context): Call {
  const { environment, flags, stderr } = context;
  const answers = (flags.answer ?? []).map(parseAnswer);
  let lastQuestion: Promise<unknown> = Promise.resolve();
  return {
    signal: environment.signal,
    timeoutMs: timeoutMsOf(flags),
    onProgress: (progress) => stderr.showProgress(progress),
    onInput(request, signal) {
      const given = answers.shift();
      // Calls that run side by side share one terminal, so their questions take turns.
      const answer = lastQuestion.then(async () =>
        (await import("./input/answers.ts")).answerTo(request, given, context, signal),
      );
      lastQuestion = answer.catch(() => {});
      return answer;
    },
  };
}

/** The fields of a form, or only what to do. */
function parseAnswer(text: string): JsonObject | "accept" | "decline" | "cancel" {
  const value = parseJsonIfValid(text, "--answer") ?? text;
  if (isObject(value)) refuseRepeatedKey(text, "--answer");
  if (isObject(value) || value === "accept" || value === "decline" || value === "cancel") return value;
  const message = `--answer takes a JSON object such as '{"name": "Ada"}', or one of accept, decline and cancel.`;
  throw new McpcmdError("INVALID_JSON_INPUT", message);
}
