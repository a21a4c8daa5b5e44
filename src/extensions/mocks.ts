import { statSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import {
  asObject,
  isObject,
  type JsonObject,
  mapValues,
  sortKeys,
  toText,
  valueAtKeys,
} from "../base/json.ts";
import { limitExceeded, limits } from "../base/limits.ts";
import { matchesRedacted, REDACTED } from "../base/redaction/redact.ts";
import { isCredential, type Redactor } from "../base/redaction/redactor.ts";
import { isSecretName, isVendorKey } from "../base/redaction/secret-patterns.ts";
import { type Checked, check, type Document, requireValid } from "../formats/document.ts";
import { parseJsonc } from "../formats/jsonc.ts";
import { editJsonc } from "../formats/jsonc-edit.ts";
import { keyOf } from "../formats/options.ts";
import { readText, writeAtomically } from "../platform/files.ts";
import { withLock } from "../platform/process-lock.ts";
import type { Answer } from "./answer.ts";
import { type Mock, mocksSchema } from "./manifest-schema.ts";

const SHORTEST_TOKEN = 6;

export const MOCKS_AT = ["mock", "responses"] as const;

export function mocksByCommand(document: Document): JsonObject {
  return asObject(valueAtKeys(document.value, MOCKS_AT));
}

export function checkMocks(document: Document, command: string): Checked<Mock | Mock[]> {
  return check(mocksSchema, document, mocksByCommand(document)[command] ?? [], [...MOCKS_AT, command]);
}

/** The mocks of one command, indexed by the values that they match, since a loop may have recorded thousands. */
export class MockList {
  readonly #path: string;
  readonly #command: string;
  readonly #mocks: Mock[];
  /** For each set of options that must match exactly: the positions of its mocks, by those options' values. */
  readonly #indexes = new Map<string, { names: string[]; positions: Map<string, number[]> }>();

  constructor(document: Document, command: string) {
    this.#path = document.path;
    this.#command = command;
    this.#mocks = readMocks(document, command);
    for (const [position, { when = {} }] of this.#mocks.entries()) {
      const names = Object.keys(when).filter((name) => !fitsAbsence(when[name]) && !isRedacted(when[name]));
      const { positions } = this.#indexes.getOrInsert(toText(names), { names, positions: new Map() });
      positions.getOrInsert(toText(names.map((name) => textOf(when[name]))), []).push(position);
    }
  }

  /** Answers from the mock that matches the most options. In a tie, one without redacted options wins. */
  answer(options: JsonObject): Answer {
    const [best] = [...this.#indexes.values()]
      .flatMap(({ names, positions }) => {
        const values = names.map((name) => textOf(optionAt(options, name) ?? null));
        return positions.get(toText(values)) ?? [];
      })
      .sort((a, b) => a - b)
      .flatMap((position) => this.#mocks[position] ?? [])
      .filter((mock) => matches(mock, options))
      .sort(
        (a, b) =>
          countOptions(b) - countOptions(a) || Number(isRedacted(a.when)) - Number(isRedacted(b.when)),
      );
    if (!best) {
      const message = `No mock in ${this.#path} answers "${this.#command}" with these options. Add one under mock.responses, or run the command with --record.`;
      throw new McpcmdError("MOCK_MISSING", message);
    }
    const { response = "", structured, content, isError } = best;
    const answer = { response, structured, content };
    if (!isError) return answer;
    const message = `The mock of ${this.#command} failed${response ? `: ${response}` : "."}`;
    throw new McpcmdError("TOOL_ERROR", message, {}, answer);
  }
}

/** A mock ships with the extension, so secrets are removed from both the options and the answer. */
export function createMock(options: JsonObject, answer: Answer, redactor: Redactor): Mock {
  const redactOption = (value: unknown, name: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => redactOption(item, name));
    if (isObject(value)) return mapValues(value, redactOption);
    if (typeof value !== "string" && typeof value !== "number") return value;
    // No access token is as short as the `ETH` of `--token ETH`.
    if (/token/i.test(name) && String(value).length < SHORTEST_TOKEN) return value;
    redactor.add({ inherited: [{ [name]: String(value) }] });
    return isSecretName(name) && isCredential(name, String(value)) ? REDACTED : value;
  };
  const when = mapValues(options, redactOption);
  // The answer may contain an API key that the redactor does not know.
  const text = JSON.stringify(answer).replace(/\\./g, " ");
  redactor.add({ secrets: text.match(/[\w.-]{13,}\w/g)?.filter(isVendorKey) });
  return { when: redactor.data(when), ...redactor.data(answer) };
}

/**
 * Saves mocks in a file, each in place of one for the same options. The rest of the file stays as it is.
 * Gives whether any took the place of an earlier one.
 */
export function recordMocks(
  path: string,
  command: string,
  recorded: readonly Mock[],
  environment: Environment,
): Promise<boolean> {
  return withLock(join(environment.stateDir, "recording"), environment, () => {
    const text = readText(path, limits.manifestBytes);
    const document = parseJsonc(text, path);
    const mocks = readMocks(document, command);
    const earlierCount = mocks.length;
    // Of two for the same options, the first is the one that answers.
    const positions = new Map(mocks.map((mock, position) => [identityOf(mock), position] as const).reverse());
    const changed = recorded.map((mock) => {
      const position = positions.getOrInsert(identityOf(mock), mocks.length);
      mocks[position] = mock;
      return position;
    });
    // An edit reads the whole file, so only one mock is edited into its list, which keeps the comments there.
    const [first = 0] = changed;
    const edited =
      changed.length === 1 && Array.isArray(mocksByCommand(document)[command])
        ? editJsonc(text, [...MOCKS_AT, command, first], mocks[first])
        : editJsonc(text, [...MOCKS_AT, command], mocks);
    if (Buffer.byteLength(edited) > limits.manifestBytes.max) {
      throw limitExceeded(`With this answer, ${path}`, limits.manifestBytes);
    }
    writeAtomically(path, edited, { mode: statSync(path).mode });
    return changed.some((position) => position < earlierCount);
  });
}

export function describeRecording(path: string, count: number, hasReplaced: boolean): string {
  const [subject, earlier] =
    count === 1 ? ["the answer", "an earlier one"] : [`${count} answers`, "earlier ones"];
  return `Recorded ${subject} in ${path}${hasReplaced ? `, in place of ${earlier}` : ""}.`;
}

function readMocks(document: Document, command: string): Mock[] {
  return [requireValid(checkMocks(document, command))].flat();
}

function countOptions({ when = {} }: Mock): number {
  return Object.keys(when).length;
}

function isRedacted(wanted: unknown): boolean {
  return toText(wanted).includes(REDACTED);
}

function fitsAbsence(wanted: unknown): boolean {
  return wanted === null || wanted === false;
}

function optionAt(options: JsonObject, name: string): unknown {
  return valueAtKeys(options, keyOf(name).split("."));
}

/** Values are compared as text, so `12345` matches `--id 12345` whatever its type. */
function textOf(value: unknown): string {
  return toText(sortKeys(value));
}

/** The same for two mocks of the same options. */
function identityOf({ when = {} }: Mock): string {
  const given = Object.entries(when).filter(([, wanted]) => wanted !== undefined);
  return textOf(Object.fromEntries(given.map(([name, wanted]) => [keyOf(name), textOf(wanted)])));
}

/** `[REDACTED]` matches any text. */
function matches({ when = {} }: Mock, options: JsonObject): boolean {
  return Object.entries(when).every(([name, wanted]) => {
    const given = optionAt(options, name);
    return given === undefined ? fitsAbsence(wanted) : matchesRedacted(textOf(wanted), textOf(given));
  });
}
