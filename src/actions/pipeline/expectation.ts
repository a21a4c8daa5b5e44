/** A step's `expect`. */
import { exitCodes, McpcmdError, messageOf } from "../../base/errors.ts";
import {
  asObject,
  isObject,
  isSameJson,
  type JsonObject,
  type KeyPath,
  textFormOf,
  toText,
  valueAtKeys,
} from "../../base/json.ts";
import { didYouMean, suggest } from "../../base/suggest.ts";
import type { Scope } from "../../templates/scope.ts";
import { compileSchema } from "../../tools/output-schema.ts";
import type { Step } from "./pipeline.ts";
import { type Assertions, assertionsOf } from "./pipeline-schema.ts";
import { modelTextOf } from "./step-results.ts";

const SHOWN_CHARACTERS = 400;
const SHOWN_DIFFERENCES = 20;

interface Difference {
  /** The keys of `expect` that lead to it. */
  at: KeyPath;
  expected: string;
  actual: string;
}

/** Why an expectation could never fail or never be met, if so. */
export function checkExpectation(expected: unknown): string | undefined {
  const { error, contains, schema } = assertionsOf(expected) ?? {};
  const isEmpty = (value: unknown): boolean => isObject(value) && Object.keys(value).length === 0;
  if (expected === null || isEmpty(expected) || isEmpty(schema) || contains === "" || contains === null)
    return "is empty, so it asserts nothing.";
  if (schema !== undefined && !isObject(schema)) return "schema takes a JSON Schema.";
  if (error === undefined || Object.hasOwn(exitCodes, error)) return undefined;
  return `there is no error code ${error}.${didYouMean(suggest(error, Object.keys(exitCodes)))}`;
}

/** The part of an expectation that holds templates. Braces in a schema's patterns are its own. */
export function expectationTemplate(expected: unknown): unknown {
  const assertions = assertionsOf(expected);
  return assertions ? { contains: assertions.contains } : expected;
}

/** Throws a `STEP_FAILED` that shows each difference. */
export async function requireExpected(
  { expect, document, at }: Step,
  result: unknown,
  scope: Scope,
): Promise<void> {
  const assertions = assertionsOf(expect);
  const filled = scope.fillStrictly(expectationTemplate(expect), modelTextOf);
  const differences = assertions
    ? await failedAssertions({ ...assertions, ...asObject(filled) }, result, scope)
    : [...compare(filled, result, [], scope)];
  if (!differences[0]) return;

  const lineOf = (difference: Difference): number => document.lineOf([...at, "expect", ...difference.at]);
  const shown = differences.slice(0, SHOWN_DIFFERENCES).map((difference) => {
    const heading = `${document.path}:${lineOf(difference)}: ${["expect", ...difference.at].join(".")}`;
    return `${heading}\n- ${difference.expected}\n+ ${difference.actual}`;
  });
  if (differences.length > shown.length) shown.push(`and ${differences.length - shown.length} more`);
  const source = { path: document.path, line: lineOf(differences[0]) };
  throw new McpcmdError(
    "STEP_FAILED",
    `The result is not as expected.\n${shown.join("\n")}`,
    { source },
    result,
  );
}

async function failedAssertions(
  { error, contains, schema }: Assertions,
  result: unknown,
  scope: Scope,
): Promise<Difference[]> {
  const differences: Difference[] = [];
  const failure = asObject(asObject(result).error);
  if (error !== undefined && failure.code !== error) {
    const actual = failure.code
      ? `${failure.code}: ${show(failure.message)}`
      : `no error, but ${show(result)}`;
    return [{ at: ["error"], expected: error, actual }];
  }
  const subject = error === undefined ? result : failure.message;
  if (contains !== undefined && !holdsText(subject, toText(contains))) {
    differences.push({ at: ["contains"], expected: show(contains), actual: show(textFormOf(subject)) });
  }
  const problem = isObject(schema) && (await findSchemaProblem(schema, subject, scope));
  if (problem) differences.push({ at: ["schema"], expected: problem, actual: show(subject) });
  return differences;
}

/** Looks in each text of the value too, since its JSON escapes quotes and line breaks. */
function holdsText(given: unknown, text: string): boolean {
  const value = textFormOf(given);
  const holdsInPart = (part: unknown): boolean =>
    typeof part === "string" ? part.includes(text) : Object.values(part ?? {}).some(holdsInPart);
  return toText(value).includes(text) || holdsInPart(value);
}

async function findSchemaProblem(
  schema: JsonObject,
  result: unknown,
  scope: Scope,
): Promise<string | undefined> {
  const value = schema.type === "string" ? textFormOf(result) : scope.structureOf(modelTextOf(result));
  try {
    return (await compileSchema(schema))(value);
  } catch (error) {
    return `The schema cannot be used: ${messageOf(error)}`;
  }
}

/** An object may have further fields. A list must have as many elements, in the same order. */
function* compare(expected: unknown, given: unknown, at: KeyPath, scope: Scope): Generator<Difference> {
  // Only a whole result can be JSON as text. Inside one, "5" is not 5.
  const asStructure = at.length === 0 ? scope.structureOf(modelTextOf(given)) : modelTextOf(given);
  const actual = typeof expected === "string" ? textFormOf(given) : asStructure;
  if (isObject(expected) && isObject(actual)) {
    for (const [key, value] of Object.entries(expected))
      yield* compare(value, valueAtKeys(actual, [key]), [...at, key], scope);
  } else if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    for (const [index, item] of expected.entries())
      yield* compare(item, actual[index], [...at, index], scope);
  } else if (!isSameJson(expected, actual)) {
    yield { at, expected: show(expected), actual: show(actual) };
  }
}

function show(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  if (text.length <= SHOWN_CHARACTERS) return text;
  // The cut word is dropped, since the start of a secret could no longer be recognized and hidden.
  const start = text.slice(0, SHOWN_CHARACTERS).replace(/[\w+/=.-]+$/, "");
  return `${start.toWellFormed()}…`;
}
