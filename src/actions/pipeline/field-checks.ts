/** Finds a field that a later step or the `output` would miss, while no job is half done. */
import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { asObject, type JsonObject, type KeyPath } from "../../base/json.ts";
import { didYouMean, suggest } from "../../base/suggest.ts";
import { describeProblem, problemAt } from "../../formats/document.ts";
import { BRACE } from "../../formats/template.ts";
import { referencesIn, rootOf } from "../../templates/references.ts";
import { Scope } from "../../templates/scope.ts";
import { mayFail, type Pipeline, type Step } from "./pipeline.ts";
import { bindFlags, stepTemplates } from "./variables.ts";

/** A placeholder such as `{ticket.id}`, whose field must be there for the run to succeed. */
interface NeededField {
  path: string;
  at: KeyPath;
  /** The index of the last step that sets its variable before it is read. -1 for a flag and for `{input}`. */
  setBy: number;
  /** The index of the step that reads it. The `output` comes after the last step. */
  readBy: number;
}

/** Before the first step: the fields that the `output` reads from the flags and from `{input}`. */
export function checkOutputFields(pipeline: Pipeline, args: JsonObject, input?: unknown): void {
  const scope = new Scope(BRACE, { input, ...bindFlags(pipeline, args) });
  for (const field of neededFields(pipeline)) {
    if (field.setBy === -1 && field.readBy === pipeline.steps.length) requireField(field, scope, pipeline);
  }
}

/** During the step at `index`: the fields that will be read from the values that are there by now. */
export function checkKnownFields(pipeline: Pipeline, scope: Scope, index: number): void {
  for (const field of neededFields(pipeline)) {
    if (field.setBy < index && index <= field.readBy) requireField(field, scope, pipeline);
  }
}

/** The fields that will be read from the results of tools, against each tool's output schema. */
export function checkResultFields(pipeline: Pipeline, outputSchemas: ReadonlyMap<Step, unknown>): void {
  for (const field of neededFields(pipeline)) {
    const step = pipeline.steps[field.setBy];
    if (step?.type !== "mcp" || step.for_each !== undefined) continue;
    if (step.result_mode === "text" || step.result_mode === "content") continue;
    const [name, key = ""] = field.path.split(".");
    const keys = onlyKeysOf(asObject(outputSchemas.get(step)));
    if (!keys || keys.includes(key)) continue;
    const hint = didYouMean(suggest(key, keys)) || ` Its fields are: ${keys.join(", ")}.`;
    const message = `{${name}} has no field "${key}", by the output schema of ${step.tool}.${hint}`;
    throw asMistake(new McpcmdError("CONFIG_INVALID", message), field, pipeline);
  }
}

/** The keys of a result, if its schema allows no others. */
function onlyKeysOf({
  properties,
  additionalProperties,
  patternProperties,
}: JsonObject): string[] | undefined {
  const fields = Object.values(asObject(properties));
  // The only field may be a text that holds JSON, whose own fields count too.
  const mayBeText = fields.length === 1 && [asObject(fields[0]).type ?? "string"].flat().includes("string");
  const isClosed = additionalProperties === false && !patternProperties && fields.length > 0;
  return isClosed && !mayBeText ? Object.keys(asObject(properties)) : undefined;
}

function* neededFields({ steps, output }: Pipeline): Generator<NeededField> {
  const setters = new Map<string, number>();
  const fieldsIn = (templates: unknown, where: KeyPath, readBy: number): NeededField[] =>
    referencesIn(templates, BRACE, where)
      .filter(({ path }) => path !== rootOf(path))
      .map(({ path, at }) => ({ path, at, setBy: setters.get(rootOf(path)) ?? -1, readBy }));
  for (const [index, step] of steps.entries()) {
    const { when, for_each, isFinal, at, output_var } = step;
    // A loop over an empty list fills nothing else.
    const templates = for_each === undefined ? stepTemplates(step) : { for_each };
    if (when === undefined && !mayFail(step) && !isFinal) yield* fieldsIn(templates, at, index);
    if (output_var) setters.set(output_var, index);
  }
  yield* fieldsIn(output, ["output"], steps.length);
}

function requireField(field: NeededField, scope: Scope, pipeline: Pipeline): void {
  try {
    scope.fillIfSet(`{${field.path}}`);
  } catch (error) {
    throw asMistake(toMcpcmdError(error), field, pipeline);
  }
}

function asMistake(error: McpcmdError, { at }: NeededField, { document }: Pipeline): McpcmdError {
  return error.with({ message: describeProblem(problemAt(document, at, error.message)), isMistake: true });
}
