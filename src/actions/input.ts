import type { JsonObject } from "../base/json.ts";
import type { Pair } from "../tools/arguments.ts";
import type { Action, Call } from "./action.ts";

type Target = Pick<Action, "inputSchema" | "isReadOnly">;

/** An action's arguments as the user gave them, or a function that reads them once the action is known. */
export type Input = JsonObject | Pair[] | ((action: Target, call: Call) => Promise<JsonObject>);

/** The arguments, yet to be prepared. */
export async function argumentsOf(input: Input, action: Target, call: Call): Promise<JsonObject> {
  if (typeof input === "function") return input(action, call);
  return Array.isArray(input) ? (await import("../tools/arguments.ts")).groupPairs(input) : input;
}
