/** The values that steps give, and what each counts as where text is wanted. */
import { isObject, type JsonObject, textFormOf, withTextForm } from "../../base/json.ts";
import { textOf } from "../../tools/results.ts";

export function promptResult(output: string, provider: string): JsonObject {
  return withTextForm({ output, provider }, output);
}

/** One line is a value, such as a path or a hash, and loses its line break. Any other output stays whole. */
export function programResult(stdout: string): string {
  return stdout.indexOf("\n") === stdout.length - 1 ? stdout.replace(/\r?\n/, "") : stdout;
}

/** The value selected from a result. Many servers send their text again as structured content, as in `{content: TEXT}`. That counts as the text. */
export function toolResult(result: JsonObject, value: unknown): unknown {
  if (!isWrapper(value)) return value;
  const [field] = Object.values(value);
  return field === textOf(result) ? withTextForm({ ...value }, field) : value;
}

/** A prompt's result as the model's text, and any other value as it is. */
export function modelTextOf(value: unknown): unknown {
  return isWrapper(value) ? value : textFormOf(value);
}

/** A pipeline's output is data, so a tool's wrapped text prints as the JSON that it is. */
export function withoutTextForm(output: unknown): unknown {
  return isWrapper(output) ? { ...output } : output;
}

function isWrapper(value: unknown): value is JsonObject {
  return isObject(value) && Object.keys(value).length === 1;
}
