import { checkWithoutRunning, pipelineAction } from "../../actions/pipeline/action.ts";
import {
  ResumableRun,
  type UnknownChoice,
  unknownChoices,
} from "../../actions/pipeline/journal/resumable-run.ts";
import { loadPipeline } from "../../actions/pipeline/load.ts";
import type { Pipeline } from "../../actions/pipeline/pipeline.ts";
import type { StepEvent } from "../../actions/pipeline/run-context.ts";
import { restoreApp } from "../../app/inherited-options.ts";
import { McpcmdError } from "../../base/errors.ts";
import { isSameJson, type JsonObject, toText } from "../../base/json.ts";
import { isMockMode } from "../../base/modes.ts";
import { remediation, shellLine } from "../../base/shell.ts";
import { invalidFile, problemAt } from "../../formats/document.ts";
import { flagOf, type OptionTable, type OptionValues } from "../../formats/options.ts";
import { createCall } from "../call.ts";
import { type Command, type Context, defineCommand, type Outcome } from "../command.ts";
import { callFlags, declaredFlags, reservedFlags } from "../global-flags.ts";
import { openMediaFolder } from "../media-folder.ts";
import { outputOptions } from "../reserved-names.ts";
import { createRunSettings, pipelineOptions, providerOption, type RunSettings } from "./run-shared.ts";

const options = {
  provider: providerOption,
  dryRun: { type: "bool", description: "Check the file and show the plan, connecting to nothing" },
} as const satisfies OptionTable;

/** A pipeline's own flag of the same name hides one of these. */
const hideableOptions = {
  save: outputOptions.save,
  record: { type: "bool", description: "Save each answer as a mock, beside the pipeline" },
  resume: {
    type: "string",
    placeholder: "ID",
    description: "Go on with this run, or with this pipeline's latest unfinished one",
  },
  unknown: {
    type: "string",
    choices: unknownChoices,
    description: "What a resumed run does with calls that may have run",
  },
} as const satisfies OptionTable;

type RunOptions = OptionValues<typeof options & typeof hideableOptions>;

const command: Command = defineCommand({
  kind: "declared",
  usage: "[pipeline]",
  description: `Run a YAML pipeline: a file, or NAME for ~/.mcpcmd/pipelines/NAME.yaml.
The file's arguments are further flags, which go after it; add --help to see them. Stdin is {input}. --timeout limits each call, prompt and code step.
A .ts, .js, .mts or .mjs file runs as a script, in which "mcpcmd" is the built-in library. The words after its name are its own.`,
  options: { ...options, ...hideableOptions },
  examples: [
    "mcpcmd run forecast.yaml --city Oslo",
    "git diff | mcpcmd run review --provider mock",
    "mcpcmd run forecast.yaml --help",
    "mcpcmd run --read-only survey.ts --since monday",
    "mcpcmd run --resume 3f9c21ab",
  ],
  globalFlags: [...declaredFlags, ...callFlags, "mock"],
  output: "The pipeline's output or, with --json, an envelope whose data is {output, steps}.",

  specialize(reference, environment) {
    const pipeline = loadPipeline(reference, environment);
    const flags = flagsOf(pipeline);
    const visible = Object.entries(hideableOptions).filter(([key]) => !Object.hasOwn(flags, `--${key}`));
    return {
      ...command,
      description:
        (pipeline.description?.trim() || `Run ${reference}.`) +
        (pipeline.usesInput ? "\nIt reads stdin." : ""),
      operand: shellLine([reference]),
      examples: [],
      options: { ...flags, ...options, ...Object.fromEntries(visible) },
      run: ({ given }, context) => run(given, context, pipeline),
    };
  },
  run: ({ given }, context) => run(given, context),
});
export default command;

/** Keyed by flag, so that a variable cannot be taken for one of `run`'s own options. */
function flagsOf({ parameters, declaredAt, document }: Pipeline): OptionTable {
  const own = Object.entries({ ...reservedFlags, ...options }).map(([key, option]) => flagOf(key, option));
  const taken = new Set([...own, "--version"]);
  const problems = Object.entries(parameters).flatMap(([variable, { flag }]) => {
    const isTaken = taken.has(flag);
    taken.add(flag);
    const message = `the flag ${flag} is taken. Give {${variable}} another one under "arguments".`;
    return isTaken ? [problemAt(document, declaredAt.get(variable) ?? [], message)] : [];
  });
  if (problems.length > 0) throw invalidFile(problems);
  return Object.fromEntries(Object.values(parameters).map((option) => [option.flag, option]));
}

async function run(given: JsonObject, context: Context, pipeline?: Pipeline): Promise<Outcome | undefined> {
  const { app, environment } = context;
  const { dryRun, provider, save, record, resume, unknown, ...args } = given as RunOptions;
  if (resume !== undefined) {
    if (dryRun || record || isMockMode(environment))
      throw new McpcmdError("USAGE_ERROR", "--resume cannot go with --dry-run, --record or --mock.");
    return resumeRun(resume, given, context, pipeline);
  }
  if (unknown) throw new McpcmdError("USAGE_ERROR", "--unknown needs --resume.");
  if (!pipeline) throw new McpcmdError("USAGE_ERROR", "Missing <pipeline>.", remediation("help", "run"));
  if (dryRun) {
    const shownArgs = await checkWithoutRunning(pipeline, args, app, provider);
    return (await import("../output/plan-view.ts")).planOutcome(pipeline, shownArgs, provider);
  }

  const settings = { provider, save, ...createRunSettings(context, pipeline.usesInput) };
  if (isMockMode(environment)) return execute(pipeline, { args, settings, record }, context);
  const resumable = ResumableRun.create<RunSettings>(settings, args, environment);
  return resumable.keepOnFailure(() => execute(pipeline, { args, settings, record, resumable }, context));
}

/** Goes on in the first run's folder and with its flags, so that the same words reach the same servers. */
async function resumeRun(
  reference: string,
  given: JsonObject,
  context: Context,
  named?: Pipeline,
): Promise<Outcome | undefined> {
  const { provider, save, resume: _, unknown, ...repeated } = given as RunOptions;
  const choice = unknown as UnknownChoice;
  const resumable = await ResumableRun.resume<RunSettings>(reference, choice, repeated, context.environment);
  const { path = "", args = {} } = resumable.earlier?.header ?? {};
  const first = resumable.settings;
  return resumable.keepOnFailure(async () => {
    if (named && (named.document.path !== path || !isSameJson({ ...args, ...repeated }, args)))
      throw new McpcmdError(
        "USAGE_ERROR",
        "That run had another pipeline or other flags. Pass only --resume.",
      );
    const app = restoreApp(first, context.app);
    const own = { ...context, app, environment: app.environment };
    const settings = { ...first, provider: provider ?? first.provider, save: save ?? first.save };
    try {
      const { command } = settings;
      if (command) {
        const { resumeCommand } = await import("../declared/pipeline.ts");
        return await resumeCommand({ ...settings, command }, resumable, own);
      }
      return await execute(named ?? loadPipeline(path, app.environment), { args, settings, resumable }, own);
    } finally {
      await app.close();
    }
  });
}

interface Run {
  args: JsonObject;
  settings: RunSettings;
  record?: boolean;
  resumable?: ResumableRun<RunSettings>;
}

async function execute(
  pipeline: Pipeline,
  { args, settings, record, resumable }: Run,
  context: Context,
): Promise<Outcome | undefined> {
  const { app, flags, stderr } = context;
  const data = await pipelineAction(pipeline, app).run(args, {
    ...createCall(context),
    ...pipelineOptions(settings, resumable, context),
    media: await openMediaFolder(settings.save, context),
    record,
    onStep: stderr.terminal.isInteractive ? (event) => showStep(event, pipeline, context) : undefined,
  });
  if (flags.json) return { data };
  const { output } = data;
  if (flags.compact) return { data, parts: () => [output ?? ""] };
  const text = flags.pretty && typeof output === "object" ? JSON.stringify(output, null, 2) : toText(output);
  return output === null || text === "" ? undefined : { data, bare: text };
}

const marks = { done: ["green", "✓"], skipped: ["dim", "-"], failed: ["red", "✗"] } as const;

function showStep(
  { index, name, status, progress }: StepEvent,
  { steps }: Pipeline,
  { stderr }: Context,
): void {
  const label = `${index + 1}/${steps.length} ${name}`;
  if (status === "running") {
    const share = progress?.total ? progress.progress / progress.total : 0;
    stderr.showProgress({
      progress: index + share,
      total: steps.length,
      message: `${label} ${progress?.message ?? ""}`,
    });
    return;
  }
  const [style, mark] = marks[status];
  stderr.say(`${stderr.terminal.style(style, mark)} ${label}${status === "skipped" ? " (skipped)" : ""}`);
}
