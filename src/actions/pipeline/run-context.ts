/** What a caller can ask of a run, and what the run's parts share. */
import type { Progress } from "../../client/connection.ts";
import type { UserCodeThread } from "../../runners/user-code.ts";
import type { Scope } from "../../templates/scope.ts";
import type { MediaFolder } from "../../tools/save-media.ts";
import type { ActionRuntime, Call } from "../action.ts";
import type { RunSecrets } from "../run-secrets.ts";
import type { Journal } from "./journal/journal.ts";
import type { ResumableRun } from "./journal/resumable-run.ts";
import type { Pipeline, Step } from "./pipeline.ts";
import type { StepMocks } from "./step-mocks.ts";

export interface PipelineOptions {
  /** A provider to use in place of every step's own. */
  provider?: string;
  /** Called when a step starts, makes progress and ends. */
  onStep?: OnStep;
  /** Gives `{input}` where the arguments have none. It is asked only once the pipeline is known to be sound. */
  readInput?: () => Promise<unknown>;
  /** An `{input}` that is at hand. A code step gets it even if no template reads it. */
  input?: unknown;
  /** `{input}` comes from a pipe. If it is empty, no write gets empty text. */
  isInputPiped?: boolean;
  /** Takes the images, audio and blobs of results. */
  media?: MediaFolder;
  /** Save each answer as a mock, beside the pipeline. */
  record?: boolean;
  /** Keeps the journal on disk, or goes on from it. */
  resumable?: ResumableRun<unknown>;
  /** Called at the start if there are `finally` steps, which run even after a signal. */
  onFinalSteps?: () => void;
  /** Makes the run a test, in which a result that breaks its output schema fails. Called for each `expect` that is met. */
  onExpectationMet?: () => void;
}

/**
 * What became of one step of a pipeline.
 *
 * @example
 * const skipped: StepReport[] = steps.filter(({ status }) => status === "skipped");
 */
export interface StepReport {
  name: string;
  type: Step["type"];
  status: "done" | "skipped" | "failed";
  /** Of a failed step: whatever arrived in spite of the failure. */
  result?: unknown;
}

/**
 * A step has started, made progress or ended.
 *
 * @example
 * await run("forecast.yaml", { onStep: ({ name, status }) => console.error(name, status) });
 */
export interface StepEvent {
  /** From 0. */
  index: number;
  name: string;
  status: "running" | StepReport["status"];
  progress?: Progress;
}

export type OnStep = (event: StepEvent) => void;

/** What all steps of a run share. */
export interface RunContext {
  root: Pipeline;
  runtime: ActionRuntime;
  options: PipelineOptions;
  thread: UserCodeThread;
  journal: Journal;
  secrets: RunSecrets;
  /** Of a run that records its answers, or that takes them from mocks. */
  mocks?: StepMocks;
  isPipeEmpty: boolean;
}

/** One run of a step, or of one of its elements. */
export interface StepRun {
  scope: Scope;
  call: Call;
  journal: Journal;
  /** Its place in the journal. */
  key: string;
  /** Its place in words. */
  label: string;
  /** The step of the outermost pipeline that it belongs to. Absent under `finally`, which no check may stop. */
  outermost?: { index: number; scope: Scope };
  /** The templates that gave it its flags and its `{item}`, each with the scope that filled it. */
  givenBy: readonly [templates: unknown, scope: Scope][];
}
