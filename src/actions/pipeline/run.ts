import { type McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { withTimeout } from "../../base/waiting.ts";
import type { Progress } from "../../client/connection.ts";
import { BRACE } from "../../formats/template.ts";
import { Scope } from "../../templates/scope.ts";
import type { Call } from "../action.ts";
import { Journal } from "./journal/journal.ts";
import type { Pipeline, Step } from "./pipeline.ts";
import type { OnStep, RunContext, StepReport, StepRun } from "./run-context.ts";
import { runStep, SKIPPED } from "./step-control.ts";
import { StepExecutor, timeoutMsOf } from "./step-executor.ts";
import { modelTextOf } from "./step-results.ts";
import { bindFlags } from "./variables.ts";

/** How long the `finally` steps may take once the run has been cancelled. */
export const FINALLY_AFTER_CANCEL_MS = 10_000;

/**
 * What `run` gives: the pipeline's output, and a report of each step.
 *
 * @example
 * const { output, steps }: PipelineResult = await run("forecast.yaml");
 */
export interface PipelineResult {
  /** The file's `output`, or else the result of the last of its `steps` that ran. */
  output: unknown;
  steps: StepReport[];
}

/** One run of one file. */
interface Frame extends StepRun {
  reports: StepReport[];
  onStep?: OnStep;
}

/** One run of a pipeline, and of the pipelines that it runs. */
export class PipelineRun {
  readonly #context: RunContext;
  readonly #executor: StepExecutor;

  constructor(context: RunContext) {
    this.#context = context;
    this.#executor = new StepExecutor(context);
  }

  async start(args: JsonObject, input: unknown, call: Call): Promise<PipelineResult> {
    const { root, journal, options, secrets } = this.#context;
    // A flag may have a secret's name where its variable has not.
    secrets.addValues(args);
    const scope = this.#createScope(root, args, input);
    const run = { scope, call, journal, key: "", label: "", givenBy: [] };
    try {
      return await this.#runFile(root, { ...run, reports: [], onStep: options.onStep });
    } catch (error) {
      // Its data has the result of every step, and often ends up in a log.
      throw secrets.error(error);
    }
  }

  #createScope(pipeline: Pipeline, args: JsonObject, input: unknown = "", caller?: Scope): Scope {
    const { runtime, secrets } = this.#context;
    const variables = pipeline.usesEnvironment ? runtime.environment.variables : undefined;
    const flags = bindFlags(pipeline, args);
    secrets.addValues(flags);
    return new Scope(BRACE, { input, ...flags }, { variables, caller });
  }

  async #runFile(pipeline: Pipeline, frame: Frame): Promise<PipelineResult> {
    let output: unknown = null;
    let failure: McpcmdError | undefined;
    try {
      for (const [index, step] of pipeline.steps.entries()) {
        if (step.isFinal) break;
        const outermost = pipeline === this.#context.root ? { index, scope: frame.scope } : frame.outermost;
        const result = await this.#runStep(step, index, { ...frame, outermost });
        if (result !== SKIPPED) output = modelTextOf(result);
      }
    } catch (error) {
      failure = toMcpcmdError(error);
    }
    failure = await this.#runFinally(pipeline, frame, failure);
    if (failure) throw failure;

    try {
      if (pipeline.output !== undefined) output = frame.scope.fillIfSet(pipeline.output, modelTextOf) ?? null;
      return { output, steps: frame.reports };
    } catch (error) {
      const missed = withFinishedSteps("The output", toMcpcmdError(error), frame.reports);
      // A resume would have the same results, and so fail in the same way.
      throw pipeline === this.#context.root ? missed.with({ isMistake: true }) : missed;
    }
  }

  /** Runs each of the `finally` steps, and gives the run's first failure. */
  async #runFinally(
    pipeline: Pipeline,
    frame: Frame,
    failure?: McpcmdError,
  ): Promise<McpcmdError | undefined> {
    if (!pipeline.steps.at(-1)?.isFinal) return failure;
    const { call, scope, journal } = frame;
    const finalFrame = {
      ...frame,
      call: call.signal.aborted ? { ...call, signal: AbortSignal.timeout(FINALLY_AFTER_CANCEL_MS) } : call,
      // What followed a failure must not count as done when the run is resumed and ends another way.
      journal: failure ? new Journal() : journal,
      outermost: undefined,
    };
    scope.set("error", failure?.toJSON() ?? null);
    let first = failure;
    for (const [index, step] of pipeline.steps.entries()) {
      if (!step.isFinal) continue;
      await this.#runStep(step, index, finalFrame).catch((error: McpcmdError) => {
        if (first) this.#context.runtime.environment.notice(`Also failed: ${error.message}`);
        first ??= error;
      });
    }
    return first;
  }

  async #runStep(step: Step, index: number, frame: Frame): Promise<unknown> {
    const { name, type, document, at } = step;
    const { scope, call, reports, onStep } = frame;
    const { secrets } = this.#context;
    const onProgress = (progress?: Progress): void => onStep?.({ index, name, status: "running", progress });
    const end = (status: StepReport["status"], result?: unknown): void => {
      reports.push({ name, type, status, result });
      onStep?.({ index, name, status });
    };
    onProgress();
    const label = `${frame.label && `${frame.label}, `}step ${index + 1} (${name})`;
    const run = { ...frame, call: { ...call, onProgress }, key: `${frame.key}/${index}`, label };
    const result = await runStep(step, run, this.#context, (run) =>
      this.#execute(step, run).catch((error: unknown) => {
        throw secrets.error(error);
      }),
    ).catch((thrown: unknown) => {
      const error = secrets.error(thrown);
      end("failed", error.data);
      const source = error.details.source ?? { path: document.path, line: document.lineOf(at) };
      throw withFinishedSteps(`Step ${index + 1} (${name})`, error.with({ step: name, source }), reports);
    });
    if (result === SKIPPED) {
      end("skipped");
      return SKIPPED;
    }
    end("done", result);
    if (step.output_var) scope.set(step.output_var, result);
    return result;
  }

  async #execute(step: Step, run: StepRun): Promise<unknown> {
    if (step.type !== "tool") return this.#executor.execute(step, run);
    const { scope: caller, call } = run;
    const args = caller.fillStrictly(step.arguments ?? {}) as JsonObject;
    const scope = this.#createScope(step.pipeline, args, caller.fillStrictly(step.input), caller);
    const whole = { signal: call.signal, timeoutMs: timeoutMsOf(step) };
    const { output } = await withTimeout(whole, `${step.tool} did not finish`, ({ signal }) =>
      this.#runFile(step.pipeline, {
        ...run,
        scope,
        call: { ...call, signal },
        givenBy: [...run.givenBy, [[step.arguments, step.input], caller]],
        reports: [],
        onStep: undefined,
      }),
    );
    return output;
  }
}

function withFinishedSteps(subject: string, error: McpcmdError, steps: StepReport[]): McpcmdError {
  const finished = steps.filter(({ status }) => status === "done").map(({ name }) => name);
  const account =
    finished.length > 0 ? `Finished before it: ${finished.join(", ")}.` : "No step had finished.";
  return error.with({ message: `${subject}: ${error.message}\n${account}`, finished }).withData({ steps });
}
