/** What any type of step can have: `when`, `for_each`, `retry`, `on_error` and `expect`. */

import { type ErrorCode, type McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { asArray, textFormOf, withTextForm } from "../../base/json.ts";
import { abortReason, pause } from "../../base/waiting.ts";
import { BRACE } from "../../formats/template.ts";
import { referencesIn, rootOf } from "../../templates/references.ts";
import { describeKind, type Scope, unfitValue } from "../../templates/scope.ts";
import { holds } from "./condition.ts";
import { expectationTemplate, requireExpected } from "./expectation.ts";
import { mayFail, type Step } from "./pipeline.ts";
import { assertionsOf } from "./pipeline-schema.ts";
import type { RunContext, StepRun } from "./run-context.ts";

/** Stands for the result of work whose `when` did not hold. */
export const SKIPPED = Symbol("skipped");

const LONGEST_BACKOFF_SECONDS = 60;
/** The failures that are worth a retry. */
const TRANSIENT_FAILURES: readonly ErrorCode[] = [
  "TOOL_ERROR",
  "STEP_FAILED",
  "TIMEOUT",
  "MCP_CONNECTION_FAILED",
  "CONNECTION_LOST",
  "MCP_PROTOCOL_ERROR",
];

/** Does what the step's type says, once. */
type Execute = (run: StepRun) => Promise<unknown>;

/** A step's result, or `SKIPPED`. Under `for_each` it is a list, and a `when` that reads `{item}` filters it. */
export async function runStep(
  step: Step,
  run: StepRun,
  context: RunContext,
  execute: Execute,
): Promise<unknown> {
  const { when = true, for_each: list, concurrency = 1, expect } = step;
  const { scope, call, key, label } = run;
  const { notice } = context.runtime.environment;
  const attempt: Execute = (run) =>
    withOnError(step, run, notice, () => withRetry(step, run, notice, execute));
  const checked = async (result: unknown, { scope, journal, key }: StepRun): Promise<unknown> => {
    if (expect === undefined) return result;
    await requireExpected(step, result, scope).catch((error: unknown) => {
      // The same result would fail a resumed run too.
      journal.forgetReads(key);
      throw error;
    });
    context.options.onExpectationMet?.();
    return result;
  };
  const isFilter = list !== undefined && readsItem(when);
  if (!isFilter && !holds(when, scope)) return SKIPPED;
  if (list === undefined) return checked(await attempt(run), run);

  const items = toList(scope.fillStrictly(list), scope);
  // Every element is tested first, so that an unclear one fails the step before it has done anything.
  const isWanted = items.map((item, index) => {
    try {
      return !isFilter || holds(when, scope.with({ item }));
    } catch (error) {
      throw atItem(toMcpcmdError(error), index, items.length, 0);
    }
  });
  const expectsOfEach = readsItem(expectationTemplate(expect)) || assertionsOf(expect)?.error !== undefined;
  const elementCall = { ...call, onProgress: undefined };
  const runElement = async (item: unknown, index: number): Promise<unknown> => {
    const place = { key: `${key}/${index}`, label: `${label}, item ${index + 1}` };
    const givenBy: StepRun["givenBy"] = [...run.givenBy, [asArray(list)[index], scope]];
    const element = { ...run, ...place, givenBy, scope: scope.with({ item }), call: elementCall };
    const result = await attempt(element);
    return expectsOfEach ? checked(result, element) : result;
  };
  let progress = 0;
  const results = await forEach(items, concurrency, async (item, index) => {
    const result = isWanted[index] ? await runElement(item, index) : SKIPPED;
    call.onProgress?.({ progress: ++progress, total: items.length });
    return result;
  });
  const whole = step.type === "prompt" ? withTextForm(results, results.map(textFormOf)) : results;
  return expectsOfEach ? whole : checked(whole, run);
}

function readsItem(template: unknown): boolean {
  return referencesIn(template, BRACE).some(({ path }) => rootOf(path) === "item");
}

/** The result of `work`, or `{error}` if it fails and the run may go on. */
async function withOnError(
  step: Step,
  { journal, key, label, call }: StepRun,
  notice: (message: string) => void,
  work: () => Promise<unknown>,
): Promise<unknown> {
  const earlier = journal.errorAt(key);
  if (earlier) return { error: earlier };
  try {
    return await work();
  } catch (thrown) {
    const error = toMcpcmdError(thrown);
    // A mistake, such as a typo in another step, or a missing mock is not this step's failure, so `on_error` does not apply.
    const isOwnFailure = !call.signal.aborted && !error.details.isMistake && error.code !== "MOCK_MISSING";
    if (!mayFail(step) || !isOwnFailure) throw error;
    if (step.on_error === "continue") notice(`Going on after ${label}: ${error.message}`);
    journal.add({ key, error: error.toJSON() });
    return { error: error.toJSON() };
  }
}

async function withRetry(
  step: Step,
  run: StepRun,
  notice: (message: string) => void,
  execute: Execute,
): Promise<unknown> {
  const { times = 0, delay = 1 } = step.retry ?? {};
  const { journal, key, label, call } = run;
  for (let retries = 0; ; retries++) {
    if (call.signal.aborted) throw abortReason(call.signal);
    try {
      return await execute(run);
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      const isTransient = TRANSIENT_FAILURES.includes(error.code) && !error.details.isMistake;
      if (retries === times || call.signal.aborted || !isTransient) throw error;
      if (journal.unknownWrites(key).some(([, { isIdempotent }]) => !isIdempotent)) throw error;
      const seconds = Math.min(delay * 2 ** retries, Math.max(delay, LONGEST_BACKOFF_SECONDS));
      notice(`Retry ${retries + 1} of ${times} in ${seconds} s, for ${label}: ${error.message}`);
      await pause(seconds * 1000, call.signal);
    }
  }
}

function toList(value: unknown, scope: Scope): unknown[] {
  const items = Array.isArray(value) ? value : scope.structureOf(textFormOf(value));
  if (Array.isArray(items)) return items;
  throw unfitValue(`for_each needs a list, but its value is ${describeKind(items)}.`);
}

/**
 * The results for a list's elements, in its order. After a failure no further element starts, but those under
 * way are waited for, so that the error's data holds every result that there is.
 */
async function forEach(
  items: readonly unknown[],
  concurrency: number,
  work: (item: unknown, index: number) => Promise<unknown>,
): Promise<unknown[]> {
  const { default: pMap } = await import("p-map");
  const finished: { index: number; result: unknown }[] = [];
  const failures: { index: number; error: McpcmdError }[] = [];
  const attempt = async (item: unknown, index: number): Promise<void> => {
    if (failures.length > 0) return;
    try {
      const result = await work(item, index);
      if (result !== SKIPPED) finished.push({ index, result });
    } catch (error) {
      failures.push({ index, error: toMcpcmdError(error) });
    }
  };
  await pMap(items, attempt, { concurrency });
  finished.sort((a, b) => a.index - b.index);
  const [first] = failures;
  if (!first) return finished.map(({ result }) => result);

  const mayHaveRun = failures.some(({ error }) => error.details.outcome === "unknown");
  const failed = failures.map(({ index, error }) => ({ index, error, result: error.data }));
  throw atItem(first.error, first.index, items.length, finished.length)
    .with(mayHaveRun ? { outcome: "unknown" } : {})
    .withData({ finished, failed });
}

function atItem(error: McpcmdError, index: number, total: number, done: number): McpcmdError {
  return error.with({ message: `At item ${index + 1} of ${total}, with ${done} done: ${error.message}` });
}
