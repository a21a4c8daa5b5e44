import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { isMockMode } from "../base/modes.ts";
import { blocksOf, textOf } from "../tools/results.ts";

/** What a backend gave. It is the `data` of `--json`, and the form of a mock. */
export type Answer = {
  response: string;
  structured?: unknown;
  /** All blocks of a result that has more than text. */
  content?: unknown[];
};

export function toAnswer(result: JsonObject): Answer {
  const blocks = blocksOf(result);
  return {
    response: textOf(result),
    structured: result.structuredContent,
    content: blocks.some(({ type }) => type !== "text") ? blocks : undefined,
  };
}

export function requireRealAnswers(environment: Environment): void {
  if (!isMockMode(environment)) return;
  const message = "--record needs real answers, so it cannot go with --mock or MCPCMD_MOCK.";
  throw new McpcmdError("USAGE_ERROR", message);
}
