import { isExactNumber, isObject, type JsonObject } from "../base/json.ts";
import type { ListedTool } from "./tool.ts";

// `uniqueItems`, unions and patterns can take quadratic time or worse, and a check must not hold up a result.
const SERVER_SCHEMA_LIMITS = { ms: 1000, matchedCharacters: 10_000 };
const NO_LIMITS = { ms: Infinity, matchedCharacters: Infinity };

type Check = (value: unknown) => string | undefined;

const checks = new WeakMap<ListedTool, Check>();

/** Describes how a result breaks its tool's output schema. An invalid or too slow schema reports nothing. */
export async function findOutputProblem(
  tool: ListedTool,
  { structuredContent }: JsonObject,
): Promise<string | undefined> {
  if (!isObject(tool.outputSchema)) return undefined;
  if (structuredContent === undefined) return "it has no structured content.";
  const startedAt = performance.now();
  try {
    const check = checks.get(tool) ?? (await compileSchema(tool.outputSchema, SERVER_SCHEMA_LIMITS));
    checks.set(tool, check);
    return check(structuredContent);
  } catch {
    // A schema that ran out of time would most likely do so for every later result.
    if (performance.now() - startedAt >= SERVER_SCHEMA_LIMITS.ms) checks.set(tool, () => undefined);
    return undefined;
  }
}

/** Gives a check that describes a value's problem. It throws where the schema is invalid or passes a limit. */
export async function compileSchema(schema: JsonObject, limits = NO_LIMITS): Promise<Check> {
  const { dereference, validate } = await import("@cfworker/json-schema");
  const text = JSON.stringify(schema);
  // The validator writes into its schema.
  const copy = JSON.parse(text);
  const definitions = dereference(copy);
  const longestText = /"(?:pattern|format)":"/.test(text) ? limits.matchedCharacters : Infinity;
  return (value) => {
    const giveUpAt = performance.now() + limits.ms;
    const stopIf = (isTooLong: boolean): void => {
      if (isTooLong || performance.now() > giveUpAt)
        throw new RangeError("The schema is too costly to check.");
    };
    // The validator has no timeout, so it is stopped when it reads a part of the value or follows a `$ref`.
    const handler: ProxyHandler<object> = { get: (target, key) => view(Reflect.get(target, key)) };
    function view(part: unknown): unknown {
      stopIf(typeof part === "string" && part.length > longestText);
      if (isExactNumber(part)) return Number(part.rawJSON);
      return typeof part === "object" && part !== null ? new Proxy(part, handler) : part;
    }
    const lookup = new Proxy(definitions, {
      get(target, key) {
        stopIf(false);
        return Reflect.get(target, key);
      },
    });
    const problem = validate(view(value), copy, "2020-12", lookup).errors.at(-1);
    return problem && `${problem.instanceLocation}: ${problem.error}`;
  };
}
