/** What is checked before a step may write. */
import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import type { Session } from "../../client/session.ts";
import { describeProblem, problemAt } from "../../formats/document.ts";
import { BRACE, mapStrings, placeholdersIn, soleExpression } from "../../formats/template.ts";
import { variableNameOf } from "../../templates/references.ts";
import type { Scope } from "../../templates/scope.ts";
import { prepareArguments } from "../../tools/arguments.ts";
import type { Call } from "../action.ts";
import { checkKnownFields, checkResultFields } from "./field-checks.ts";
import { allSteps, type Pipeline, type Step, type StepOf } from "./pipeline.ts";
import { assertionsOf } from "./pipeline-schema.ts";
import type { RunContext, StepRun } from "./run-context.ts";

/** `/data/{id}` must not become `/data/`, and a failed command before the pipe must not empty a file. */
export function requireWholeValues(templates: unknown, scope: Scope, isPipeEmpty: boolean): void {
  mapStrings(templates, (text) => {
    for (const { expression } of placeholdersIn(text, BRACE)) {
      const value = scope.lookUp(expression);
      const isInsideText = soleExpression(text, BRACE) === undefined;
      if (isInsideText && value === "" && variableNameOf(expression))
        throw new McpcmdError("CONFIG_UNRESOLVED", `"${text}" needs {${expression}}, which is empty.`);
      if (isInsideText && value === undefined) {
        const message = `"${text}" needs {${expression}}, whose flag is absent. If it may be nothing, give the flag the default "".`;
        throw new McpcmdError("CONFIG_UNRESOLVED", message);
      }
      if (isPipeEmpty && value === "") {
        const message = `The pipe on stdin is empty, and so is {${expression}}, so nothing was sent. For no input, add </dev/null.`;
        throw new McpcmdError("INPUT_SOURCE_INVALID", message);
      }
    }
    return text;
  });
}

type Connect = (step: StepOf<"mcp">) => Promise<Session>;

/** Looks for a mistake in the rest of the run before its first write, so that a typo does not leave a job half done. */
export async function checkAhead(
  { root, options }: RunContext,
  { index, scope }: NonNullable<StepRun["outermost"]>,
  connect: Connect,
  call: Call,
): Promise<void> {
  try {
    const outputSchemas = await checkTools(root, connect, call);
    // A resumed run may be half done already, and its file can no longer be mended.
    if (options.resumable?.earlier) return;
    checkKnownFields(root, scope, index);
    for (const pipeline of new Set(allSteps(root).map((placed) => placed.pipeline)))
      checkResultFields(pipeline, outputSchemas);
  } catch (thrown) {
    const error = toMcpcmdError(thrown);
    throw error.with({ message: `Stopped before the first write. ${error.message}`, isMistake: true });
  }
}

/**
 * Checks the names of every step's tool and arguments, and gives the output schemas of the tools that are certain to
 * be called. It starts no server that the run may not need, and leaves any other failure to its step.
 */
async function checkTools(root: Pipeline, connect: Connect, call: Call): Promise<Map<Step, unknown>> {
  const calls = [...allSteps(root)].flatMap(({ step, isCertain }) =>
    step.type === "mcp" && !step.unchecked && !assertionsOf(step.expect)?.error ? [{ step, isCertain }] : [],
  );
  const sessions = new Map<string, Promise<Session | undefined>>();
  for (const { step } of calls.filter(({ isCertain }) => isCertain))
    sessions.getOrInsertComputed(step.serverReference, () => connect(step).catch(() => undefined));
  const outputSchemas = new Map<Step, unknown>();
  for (const { step, isCertain } of calls) {
    const { document, at } = step;
    try {
      const tool = await (await sessions.get(step.serverReference))?.getTool(step.tool, call);
      if (tool) prepareArguments(step.arguments ?? {}, tool.inputSchema);
      if (isCertain) outputSchemas.set(step, tool?.outputSchema);
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      const isTypo = error.code === "INVALID_ARGUMENTS" || (error.code === "TOOL_NOT_FOUND" && isCertain);
      if (!isTypo) continue;
      const key = error.code === "TOOL_NOT_FOUND" ? "tool" : "arguments";
      throw error.with({ message: describeProblem(problemAt(document, [...at, key], error.message)) });
    }
  }
  return outputSchemas;
}
