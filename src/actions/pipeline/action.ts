import { basename } from "node:path";
import type { JsonObject } from "../../base/json.ts";
import { isMockMode } from "../../base/modes.ts";
import { requireRealAnswers } from "../../extensions/answer.ts";
import { toInputSchema } from "../../templates/parameters.ts";
import type { Action, ActionRuntime } from "../action.ts";
import { RunSecrets } from "../run-secrets.ts";
import { toolAction } from "../tool.ts";
import { checkOutputFields } from "./field-checks.ts";
import { Journal } from "./journal/journal.ts";
import type { RunStart } from "./journal/resumable-run.ts";
import { withoutExtension } from "./locate.ts";
import { allSteps, type Pipeline } from "./pipeline.ts";
import { type PipelineResult, PipelineRun } from "./run.ts";
import type { PipelineOptions } from "./run-context.ts";
import { checkSetup, requireReadiness } from "./setup-check.ts";
import { withoutTextForm } from "./step-results.ts";

export type { PipelineResult } from "./run.ts";
export type { PipelineOptions, StepEvent, StepReport } from "./run-context.ts";

/** A pipeline as an action. A failure keeps its code, and has `{steps}` as its `data`. */
export function pipelineAction(
  pipeline: Pipeline,
  runtime: ActionRuntime,
): Action<PipelineResult, PipelineOptions> {
  const { document, description, parameters, usesInput } = pipeline;
  const input = { type: "string", flag: "--input", description: "The text to work on" } as const;
  return {
    name: withoutExtension(basename(document.path)),
    description,
    inputSchema: toInputSchema(usesInput ? { ...parameters, input } : parameters),

    async isReadOnly(call) {
      for (const { step } of allSteps(pipeline)) {
        // Nothing marks a model's command as read-only.
        if (step.type === "prompt") return false;
        if ((step.type === "code" || step.type === "program") && !step.read_only) return false;
        if (step.type !== "mcp") continue;
        const session = await runtime.connect(step.serverReference, "call", call);
        const tool = await toolAction(session, step.tool, call, { unchecked: step.unchecked });
        if (!(await tool.isReadOnly(call))) return false;
      }
      return true;
    },

    async run(given, call) {
      const { environment } = runtime;
      if (call.record) requireRealAnswers(environment);
      const servers = await checkSetup(pipeline, runtime, call.provider);
      await requireReadiness(pipeline, servers, environment.variables);
      if (allSteps(pipeline).some(({ step }) => step.isFinal)) call.onFinalSteps?.();
      const { resumable } = call;
      const { args, input } = resumable?.earlier?.header ?? (await readGiven(pipeline, given, call));
      checkOutputFields(pipeline, args, input);
      const journal =
        resumable?.openJournal(pipeline, { args, input }, servers, environment) ?? new Journal();
      const isPipeEmpty = call.isInputPiped === true && input === "";
      const usesMocks = call.record || isMockMode(environment);
      const mocks = usesMocks ? new (await import("./step-mocks.ts")).StepMocks() : undefined;
      const secrets = new RunSecrets(environment.variables);
      const context = { root: pipeline, options: call, journal, secrets, mocks, isPipeEmpty };
      const userCode = await runtime.userCode();
      const result = await userCode
        .use(document.path, environment.variables, (thread) =>
          new PipelineRun({ ...context, runtime: secrets.watch(runtime), thread }).start(args, input, call),
        )
        .finally(() => mocks?.save(environment));
      return { ...result, output: withoutTextForm(result.output) };
    },
  };
}

/** Makes the checks that need no server and no input. Gives the arguments as a plan may show them, without secrets. */
export async function checkWithoutRunning(
  pipeline: Pipeline,
  args: JsonObject,
  runtime: ActionRuntime,
  provider?: string,
): Promise<JsonObject> {
  await checkSetup(pipeline, runtime, provider);
  checkOutputFields(pipeline, args);
  const secrets = new RunSecrets(runtime.environment.variables);
  secrets.addValues(args);
  return secrets.data(args);
}

/** The pipeline's flags, and its `{input}` if it has one. */
async function readGiven(
  { usesInput }: Pipeline,
  given: JsonObject,
  options: PipelineOptions,
): Promise<RunStart> {
  if (!usesInput) return { args: given, input: options.input };
  const { input = options.input, ...args } = given;
  return { args, input: input === undefined ? await options.readInput?.() : input };
}
