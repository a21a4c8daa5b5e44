import { McpcmdError } from "../../base/errors.ts";
import { asObject, isExactNumber, isObject, type JsonObject, toText } from "../../base/json.ts";
import type { Answer } from "../../extensions/answer.ts";
import { hasBackend, renderKind } from "../../extensions/manifest.ts";
import type { Cells, CommandSpec, Render } from "../../extensions/manifest-schema.ts";
import type { Scope } from "../../templates/scope.ts";
import { parseStructure, selectResult } from "../../tools/results.ts";

// Objects with more keys between them are no longer rows of one kind.
const MOST_COLUMNS = 24;
/** What servers call the list that they were asked for. */
const LIST_KEY = /(?:^|\.)(?:items|results?|rows|records|data|entries|hits|matches|nodes|edges|values?)$/i;
/** A word in the key of a field that describes a list, as in `totalCount` or `next_cursor`. */
const PAGING_WORD = /^(?:total|count|page|limit|offset|cursor|next|more|query|ok|success)$/i;

export type Section =
  | { kind: "fields"; rows: string[][] }
  | { kind: "table"; caption?: string; headers: string[]; rows: string[][] }
  | { kind: "text"; text: string }
  | { kind: "blocks"; content: unknown[] };

/** What a declared command shows to people, before it is laid out. */
export interface Presentation {
  title?: string;
  sections: Section[];
  /** It is nothing but the text that a tool or a program gave. */
  isVerbatim: boolean;
}

export function present(spec: CommandSpec, answer: Answer, scope: Scope): Presentation {
  const { render = {}, transform } = spec;
  // What a transform made of the blocks is shown in their place.
  const shown = transform && answer.structured !== undefined ? { ...answer, content: undefined } : answer;
  const title = render.title && scope.fillText(render.title);
  const sections = sectionsOf(render, shown, scope);
  const isResponse = sections.every((section) => section.kind === "text" && section.text === answer.response);
  return { title, sections, isVerbatim: !title && isResponse && hasBackend(spec) };
}

/** The result as one table, with its headers first. A single record is a table of one row. */
export function tableIn({ render = {} }: CommandSpec, answer: Answer, scope: Scope): string[][] | undefined {
  const kind = renderKind(render);
  const spelled = !kind && isJustText(answer) ? parseStructure(answer.response) : undefined;
  const sections = spelled
    ? describe(spelled)
    : sectionsOf({ ...render, kind: kind ?? "result" }, answer, scope);
  const [table, another] = sections.filter((section) => section.kind === "table");
  if (table) return another ? undefined : [table.headers, ...table.rows];
  if (!render.fields && isEmptyListing(spelled ?? answer.structured)) return [];
  const [first] = sections;
  if (first?.kind !== "fields") return undefined;
  return [first.rows.map(([label = ""]) => label), first.rows.map(([, value = ""]) => value)];
}

/** As a search gives when it finds nothing, such as `{issues: [], total: 0}`. `{id: 7, labels: []}` is a record. */
function isEmptyListing(value: unknown): boolean {
  if (!isObject(value)) return false;
  const leaves = leavesOf(value);
  const emptyLists = leaves.filter(([, item]) => isEmptyList(item));
  if (emptyLists.length === 0) return leaves.length === 0;
  if (emptyLists.some(([key]) => LIST_KEY.test(key))) return true;
  return leaves.every(([key, item]) => isEmptyList(item) || isAboutPaging(key));
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

function isAboutPaging(key: string): boolean {
  return key.split(/[._-]|(?<=[a-z])(?=[A-Z])/).some((word) => PAGING_WORD.test(word));
}

/** The backend's text, if the command lays nothing out. As with `--result text`, media alone is a failure. */
export function plainTextOf(
  { render: { kind, data: _, ...layout } = {}, transform }: CommandSpec,
  answer: Answer,
  notice: (message: string) => void,
): string | undefined {
  const { response, structured, content } = answer;
  if (transform || (kind ?? "text") !== "text" || Object.keys(layout).length > 0) return undefined;
  if (content) return toText(selectResult({ content }, "text", notice));
  const isCopyOfRows = !kind && wrappedRowsIn(structured) !== undefined && /^\s*[[{]/.test(response);
  return isCopyOfRows ? undefined : response || undefined;
}

/** The objects of a list that stands under a single key, as in FastMCP's `{result: […]}`. */
function wrappedRowsIn(value: unknown): JsonObject[] | undefined {
  const [only, ...others] = isObject(value) ? Object.values(value) : [];
  return others.length === 0 && Array.isArray(only) && only.every(isObject) ? only : undefined;
}

function sectionsOf(render: Render, answer: Answer, scope: Scope): Section[] {
  const { fields, rows, columns, text } = render;
  const kind = renderKind(render);
  const structured = scope.lookUp("upstream.structured");
  if (fields) {
    const lines = visible(fields, scope).map(({ label, value }) => [
      scope.fillText(label),
      cellOf(value, scope),
    ]);
    return [{ kind: "fields", rows: lines }];
  }
  if (text !== undefined) return [{ kind: "text", text: scope.fillText(text) }];
  if (kind === "table" && (rows || columns)) {
    const items = rows ? scope.fill(rows) : onlyListIn(structured);
    // The list may be empty, or its name mistyped. "None." would be a guess, so the whole result is shown.
    if (rows && items === undefined) return sectionsOf({}, answer, scope);
    const list = items === null ? [] : items;
    if (Array.isArray(list)) return [columns ? tableOf(list, columns, scope) : describeList(list)];
    throw new McpcmdError(
      "STEP_FAILED",
      "The command ran, but render.rows gives no list. Pass --json to see the result.",
    );
  }
  if (kind === "text") return [textOf(answer)];
  const wrapped = answer.content ? undefined : wrappedRowsIn(structured);
  const [key] = Object.keys(asObject(structured));
  // FastMCP's key says nothing, so it is no caption.
  if (wrapped) return [{ ...describeList(wrapped), ...(key !== "result" && { caption: key }) }];
  if (structured === undefined || (!kind && isJustText(answer)) || (answer.content && !kind))
    return [textOf(answer)];
  return describe(structured);
}

/** Many servers wrap their text as the only field of their structured result. */
function isJustText({ structured, response }: Answer): boolean {
  const values = isObject(structured) ? Object.values(structured) : [];
  return structured === undefined || (values.length === 1 && toText(values[0]) === response);
}

function textOf({ response, structured, content }: Answer): Section {
  if (typeof structured === "string") return { kind: "text", text: structured };
  if (content) return { kind: "blocks", content };
  return { kind: "text", text: response || (JSON.stringify(structured, null, 2) ?? "") };
}

function visible(cells: Cells, scope: Scope): Cells {
  return cells.filter(({ when = true }) => isTruthy(scope.fill(when)));
}

/** A `when` here only shows or hides a line, so any text that is no kind of "no" is true. */
export function isTruthy(value: unknown): boolean {
  if (typeof value !== "string" && !isExactNumber(value))
    return Array.isArray(value) ? value.length > 0 : Boolean(value);
  return !/^(?:|-?0(?:\.0+)?|(?:false|no|off)\.?|null|\[\s*\])$/i.test(toText(value).trim());
}

function cellOf(template: unknown, scope: Scope): string {
  return display(scope.fill(template));
}

function display(value: unknown): string {
  return Array.isArray(value) && !value.some(isNested) ? value.map(toText).join(", ") : toText(value ?? "");
}

function isNested(value: unknown): boolean {
  return isObject(value) || Array.isArray(value);
}

function tableOf(items: readonly unknown[], columns: Cells, scope: Scope): Section {
  const shown = visible(columns, scope);
  const rows = items.map((row) => {
    const rowScope = scope.with({ row });
    return shown.map(({ value }) => cellOf(value, rowScope));
  });
  return { kind: "table", headers: shown.map(({ label }) => scope.fillText(label)), rows };
}

function onlyListIn(value: unknown): unknown {
  const lists = isObject(value) ? Object.values(value).filter(Array.isArray) : [value];
  return lists.length === 1 ? lists[0] : undefined;
}

/** A value of any shape: an object's plain values as fields, and each list of objects as a table. */
function describe(value: unknown): Section[] {
  if (Array.isArray(value)) return [describeList(value)];
  if (!isObject(value)) return [{ kind: "text", text: toText(value) }];
  const rows: string[][] = [];
  const tables: Section[] = [];
  for (const [label, item] of leavesOf(value)) {
    const list = Array.isArray(item) && item.some(isObject) ? describeList(item) : undefined;
    if (list?.kind === "table") tables.push({ ...list, caption: label });
    else rows.push([label, display(item)]);
  }
  return [{ kind: "fields", rows }, ...tables];
}

function leavesOf(object: JsonObject, prefix = ""): [string, unknown][] {
  return Object.entries(object).flatMap(([key, value]): [string, unknown][] =>
    isObject(value) && Object.keys(value).length > 0
      ? leavesOf(value, `${prefix}${key}.`)
      : [[prefix + key, value]],
  );
}

function describeList(items: readonly unknown[]): Section {
  const headers = items.every(isObject) ? [...new Set(items.flatMap(Object.keys))] : undefined;
  if (!headers || headers.length > MOST_COLUMNS) return { kind: "text", text: items.map(toText).join("\n") };
  const rows = items
    .filter(isObject)
    .map((item) => headers.map((key) => display(Object.hasOwn(item, key) ? item[key] : "")));
  return { kind: "table", headers, rows };
}
