import { declaredAction } from "../../actions/declared/action.ts";
import type { DeclaredOptions, DeclaredResult } from "../../actions/declared/run.ts";
import { argumentsOf } from "../../actions/input.ts";
import { McpcmdError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import type { DeclaredCommand } from "../../extensions/command-check.ts";
import { toCsv } from "../../formats/csv.ts";
import type { OptionValues } from "../../formats/options.ts";
import { createCall } from "../call.ts";
import type { Context, Outcome } from "../command.ts";
import { openMediaFolder } from "../media-folder.ts";
import { presentationView } from "../output/presentation-view.ts";
import type { Terminal } from "../output/terminal.ts";
import type { declaredOptions, outputOptions } from "../reserved-names.ts";

export type CommonOptions = OptionValues<typeof declaredOptions & typeof outputOptions>;

/** Runs a declared command for the command line. */
export async function runDeclared(
  command: DeclaredCommand,
  args: JsonObject,
  { record, save, csv, pipeline }: CommonOptions & Pick<DeclaredOptions, "pipeline">,
  context: Context,
): Promise<Outcome> {
  const { app, flags } = context;
  if (csv && flags.json) throw new McpcmdError("USAGE_ERROR", "Pass --csv or --json, not both.");
  const readArguments = await argumentsReader(command, args, context);
  const media = await openMediaFolder(save, context);
  const call = { ...createCall(context), readArguments, pipeline, record, media };
  const result = await declaredAction(command, app).run(args, call);
  const view = (terminal: Terminal): string => {
    if (csv) return terminal.escape(csvOf(result));
    const isForPipe = !terminal.isInteractive && !flags.pretty && !media?.paths.length;
    return (isForPipe ? result.plainText() : undefined) ?? presentationView(terminal, result.present());
  };
  return { data: result.data, view, isExact: true };
}

/** For a command that takes its tool's arguments on stdin. */
async function argumentsReader(
  { spec }: DeclaredCommand,
  args: JsonObject,
  { environment }: Context,
): Promise<DeclaredOptions["readArguments"]> {
  if (!spec.mcpCall?.argsFromStdin || Object.keys(args).length > 0) return undefined;
  const input = await (await import("../input/tool-input.ts")).readInput([], {}, environment);
  return (action, call) => argumentsOf(input, action, call);
}

function csvOf(result: DeclaredResult): string {
  const rows = result.table();
  if (rows) return toCsv(rows);
  throw new McpcmdError(
    "STEP_FAILED",
    "The command ran, but its result is not one table. Pass --json to see it.",
  );
}
