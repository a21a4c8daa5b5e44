import { type JsonObject, type KeyPath, mapValues } from "../../base/json.ts";
import { invalidFile, problemAt } from "../../formats/document.ts";
import type { DeclaredOption } from "../../formats/options.ts";
import { BRACE } from "../../formats/template.ts";
import { bindArguments, checkOption, declareOption } from "../../templates/parameters.ts";
import {
  checkReferences,
  type KeyProblem,
  referencesIn,
  rootOf,
  variableNameOf,
} from "../../templates/references.ts";
import { expectationTemplate } from "./expectation.ts";
import { type Pipeline, requestTemplate, type Step } from "./pipeline.ts";
import type { PipelineFile } from "./pipeline-schema.ts";

type PipelineVariables = Pick<
  Pipeline,
  "parameters" | "declaredAt" | "unused" | "usesInput" | "usesEnvironment"
>;

/** The templates under some keys of the file, in the order in which a run fills them. */
interface Templates {
  templates: unknown;
  at: KeyPath;
  /** The variables that only they can read. */
  locals: string[];
  /** The variable that is set once they are filled. */
  sets?: string;
}

/** Finds where each variable comes from: stdin, a flag or an earlier step. One from nowhere becomes a flag. */
export function traceVariables(
  file: PipelineFile,
  steps: readonly Step[],
  problems: KeyProblem[],
): PipelineVariables {
  const parameters = new Map<string, DeclaredOption>();
  const declaredAt = new Map<string, KeyPath>();
  const declare = (name: string, option: DeclaredOption, at: KeyPath): void => {
    if (parameters.has(name)) problems.push([at, `another argument already sets {${name}}.`]);
    for (const [key, message] of checkOption(option)) problems.push([[...at, ...key], message]);
    parameters.set(name, option);
    declaredAt.set(name, at);
  };
  for (const [index, entry] of (file.arguments ?? []).entries()) {
    const option = declareOption(entry.flag, entry);
    const needsValue = entry.default === undefined && option.type !== "bool" && option.type !== "list";
    const name = entry.variable ?? option.flag.slice(2);
    declare(name, { ...option, required: entry.required ?? needsValue }, ["arguments", index]);
  }

  const all: Templates[] = steps.flatMap((step) => {
    const { at, for_each, isFinal, output_var } = step;
    const locals = isFinal ? ["error"] : [];
    const stepLocals = for_each === undefined ? locals : [...locals, "item"];
    return [
      { templates: for_each, at: [...at, "for_each"], locals },
      { templates: stepTemplates(step), at, locals: stepLocals, sets: output_var },
    ];
  });
  all.push({ templates: file.output, at: ["output"], locals: [] });
  const firstSetters = new Map(steps.map((step, index) => [step.output_var, index + 1] as const).reverse());

  let usesInput = false;
  let readsEnv = false;
  // Code gets every variable.
  const unused = new Set(steps.some(({ type }) => type === "code") ? [] : parameters.keys());
  const readable = new Set(parameters.keys());
  for (const { templates, at: where, locals, sets } of all) {
    for (const { path, at } of referencesIn(templates, BRACE, where)) {
      const name = rootOf(path);
      unused.delete(name);
      if (readable.has(name) || locals.includes(name)) continue;
      if (variableNameOf(path)) readsEnv = true;
      else if (name === "input") usesInput = true;
      else if (name === path && !firstSetters.has(name) && !parameters.has(name))
        declare(name, declareOption(name, { required: true }), at);
    }
    if (sets) readable.add(sets);
  }

  if (file.finally?.length && (parameters.has("error") || firstSetters.has("error")))
    problems.push([
      ["finally"],
      "it sets {error}, and only it can read that. Give the other {error} a new name.",
    ]);
  const given = new Set(["input", ...parameters.keys()]);
  const lists = new Set(firstSetters.keys()).difference(new Set([...given, "item", "error", "env"]));
  for (const { for_each, output_var } of steps) if (for_each === undefined) lists.delete(output_var);
  problems.push(...checkOrder(all, given, firstSetters, lists));
  // A flag or a result may be named `env`.
  const usesEnvironment = readsEnv && !parameters.has("env") && !firstSetters.has("env");
  return { parameters: Object.fromEntries(parameters), declaredAt, unused, usesInput, usesEnvironment };
}

/** Each template may read the flags, and the results of the steps before it. `lists` are those that only loops set. */
function* checkOrder(
  all: readonly Templates[],
  readable: Set<string>,
  firstSetters: ReadonlyMap<string | undefined, number>,
  lists: ReadonlySet<string | undefined>,
): Generator<KeyProblem> {
  const findProblem = (path: string): string | undefined => {
    const [name, key = "0"] = [rootOf(path), path.split(".")[1]];
    const setter = readable.has(name) ? undefined : firstSetters.get(name);
    if (setter !== undefined) return `It is used before step ${setter} sets it.`;
    if (!lists.has(name) || /^(?:\d+|length)$/.test(key)) return undefined;
    return `{${name}} is a list, with a result for each element of for_each. The first has {${name}.0.${key}}.`;
  };
  const allows = (path: string): boolean => variableNameOf(path) !== undefined;
  for (const { templates, at, locals, sets } of all) {
    const added = locals.filter((name) => !readable.has(name));
    for (const name of added) readable.add(name);
    yield* checkReferences(templates, BRACE, at, { readable, allows, findProblem });
    for (const name of added) readable.delete(name);
    if (sets) readable.add(sets);
  }
}

/** The parts of a step that are filled in each time that it runs. */
export function stepTemplates(step: Step): Record<string, unknown> {
  const common = { when: step.when, expect: expectationTemplate(step.expect) };
  if (step.type === "tool") return { ...common, arguments: step.arguments, input: step.input };
  if (step.type === "mcp" || step.type === "code") return { ...common, arguments: step.arguments };
  return { ...common, ...requestTemplate(step) };
}

/** A value for each of a pipeline's flags. An absent switch is false, a list empty, and any other `undefined`. */
export function bindFlags(
  { parameters, unused, declaredAt, document }: Pipeline,
  args: JsonObject,
): JsonObject {
  const { values, given } = bindArguments(parameters, args);
  // Silently ignoring a flag such as --simulate would be dangerous.
  const [ignored] = given.intersection(unused);
  if (ignored) {
    const message = `nothing reads {${ignored}}, so ${parameters[ignored]?.flag} would have no effect.`;
    throw invalidFile([problemAt(document, declaredAt.get(ignored) ?? [], message)]);
  }
  const absent = mapValues(parameters, ({ type }) =>
    type === "list" ? [] : type === "bool" ? false : undefined,
  );
  return { ...absent, ...values };
}
