/** A step's `when`. It may guard a write, so a value that is neither clearly true nor clearly false is an error. */
import { exitCodes } from "../../base/errors.ts";
import {
  isObject,
  isSameJson,
  type JsonObject,
  numberOf,
  parseJsonIfValid,
  textFormOf,
} from "../../base/json.ts";
import { BRACE, placeholdersIn, soleExpression } from "../../formats/template.ts";
import { describeKind, type Scope, unfitValue } from "../../templates/scope.ts";
import type { Condition } from "./pipeline-schema.ts";

// Models write "No.", "**No**" and "`false`". To a programmer, "!true" is the opposite of true.
const PLAIN_ANSWER = /^(?:(?!!)[\s\p{P}`])*(?:(?<yes>yes|true)|no|false)[\s\p{P}`]*$/iu;
const STARTS_AS_ANSWER = /^[\s\p{P}`]*(?:yes|true|no|not|false)(?![\p{L}\p{N}_-])/iu;

export function holds(condition: Condition, scope: Scope): boolean {
  if (typeof condition === "boolean") return condition;
  if (typeof condition === "string") {
    const template = condition.trim();
    const value = scope.fillIfSet(template);
    const truth = truthOf(value);
    if (truth !== undefined) return truth;
    const kind = describeKind(scope.structureOf(textFormOf(value)));
    throw unfitValue(
      `when: ${template} is ${kind}, and no clear yes, no, true or false. Name the field to test, or write ` +
        `{present: "${template}"} or {equals: ["${template}", "TEXT"]}, or put one inside {not: …}.`,
    );
  }
  if ("not" in condition) return !holds(condition.not, scope);
  if ("present" in condition) return isPresent(scope.fill(condition.present.trim()));
  const [left, right] = condition.equals;
  return areEqual(scope.fillIfSet(left, textFormOf) ?? null, scope.fillIfSet(right, textFormOf) ?? null);
}

/** Why a condition cannot be what its writer meant, if so. */
export function checkCondition(condition: Condition): string | undefined {
  if (typeof condition === "boolean") return undefined;
  if (typeof condition === "string") {
    if (isVariable(condition) || isPlainConstant(condition)) return undefined;
    return 'takes one variable, such as "{found}", or {present: …}, {equals: […, …]} or {not: …}. Work out any other comparison in a code step.';
  }
  if ("not" in condition) return checkCondition(condition.not);
  if ("present" in condition) {
    return isVariable(condition.present)
      ? undefined
      : 'present takes one variable in braces, as in {present: "{found}"}.';
  }
  return placeholdersIn(condition.equals, BRACE).length > 0
    ? undefined
    : 'equals needs a variable in braces, as in {equals: ["{status}", "done"]}.';
}

function isVariable(template: string): boolean {
  return soleExpression(template.trim(), BRACE) !== undefined;
}

function isPlainConstant(template: string): boolean {
  return /^(?:|true|false|yes|no|0|1)$/i.test(template.trim());
}

/** `undefined` for a value that gives no clear answer. */
function truthOf(given: unknown): boolean | undefined {
  const value = textFormOf(given);
  if (isEmpty(value)) return false;
  // A list of things that were found is true. A list of answers may well say no.
  if (Array.isArray(value)) return value !== given || value.some(isAnswer) ? undefined : true;
  // The `{error}` of a `finally` step, or of a step that was continued from.
  if (isObject(value) && typeof value.message === "string" && Object.hasOwn(exitCodes, String(value.code)))
    return true;
  if (isObject(value)) return Object.keys(value).length === 1 ? truthOfWrapper(value) : undefined;
  if (typeof value !== "string") return value !== false && numberOf(value) !== 0;
  if (value.trim() === "") return false;
  const json = jsonIn(value);
  if (json !== undefined) return truthOf(json);
  const answer = PLAIN_ANSWER.exec(value);
  return answer ? answer.groups?.yes !== undefined : undefined;
}

/** Servers wrap an answer in an object, as in `{result: false}`. */
function truthOfWrapper(wrapper: JsonObject): boolean | undefined {
  return "error" in wrapper ? undefined : truthOf(Object.values(wrapper)[0]);
}

function isAnswer(item: unknown): boolean {
  if (typeof item === "string") return STARTS_AS_ANSWER.test(item);
  if (!isObject(item)) return typeof item === "boolean";
  const fields = Object.values(item);
  return item.type === "text" || (fields.length === 1 && ("error" in item || isAnswer(fields[0])));
}

function isPresent(value: unknown): boolean {
  if (typeof value !== "string") return !isEmpty(value);
  // Many tools give an empty list as text.
  return !/^(?:|\[\s*\]|\{\s*\})$/.test(value.trim());
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isObject(value) ? Object.keys(value).length === 0 : value === undefined || value === null;
}

/** Flags and many tools give text, so text that is compared with another kind of value is read as JSON. */
function areEqual(left: unknown, right: unknown): boolean {
  if (typeof left === "string") {
    return typeof right === "string" ? left.trim() === right.trim() : isSameJson(jsonIn(left), right);
  }
  return isSameJson(left, typeof right === "string" ? jsonIn(right) : right);
}

function jsonIn(text: string): unknown {
  return parseJsonIfValid(text.trim(), "The value of when");
}
