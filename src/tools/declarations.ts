/** TypeScript declarations for servers' tools. A server's text gets into them only as a string or a comment. */
import { compile, type JSONSchema, type Options } from "json-schema-to-typescript";
import { messageOf } from "../base/errors.ts";
import { asObject, isObject, type JsonObject } from "../base/json.ts";
import { normalizeTool, reviewableJson } from "./lock/changes.ts";
import type { LockedTool } from "./lock/lock-schema.ts";
import { resolvePointer } from "./schema-reader.ts";
import { RESERVED_TOOL_NAMES } from "./tool.ts";

export interface ServerTools {
  /** What a program passes to `connect`. */
  name: string;
  tools: readonly LockedTool[];
}

type Notice = (message: string) => void;

const HEADER = `// Written by \`mcpcmd types\`. Run that again instead of editing this file.
import type { ToolFunction } from "mcpcmd";`;

const COMPILER_OPTIONS: Partial<Options> = {
  bannerComment: "",
  // An interface does not compile if it disagrees with the one that it extends.
  declarationStyle: "type",
  // A call with an argument that the schema does not list is refused.
  additionalProperties: false,
  // A tuple would refuse a list whose length the compiler does not know.
  ignoreMinAndMaxItems: true,
  undefinedOptionalProperties: true,
  // A server's schema must not make mcpcmd read a file or fetch a URL.
  $refOptions: { resolve: { external: false } },
};

/** With these keywords of the compiler's own, a schema would write code. */
const CODE_KEYWORDS = new Set(["tsType", "tsEnumNames"]);

/** The same tools give the same text, in whatever order they come, and whether from a server or the lock file. */
export async function declareServers(servers: readonly ServerTools[], notice: Notice): Promise<string> {
  const identifierFor = uniqueIdentifiers();
  const members: string[] = [];
  const namespaces: string[] = [];

  async function declareSchema(subject: string, name: string, schema: unknown): Promise<string | undefined> {
    if (!isObject(schema)) return undefined;
    try {
      const code = await compileSchema(schema, name);
      // Each schema has a namespace, since two may use one name for different definitions.
      const namespace = identifierFor(`${subject} ${name}`);
      namespaces.push(`declare namespace ${namespace} {\n${indent(code.trimEnd())}\n}`);
      return `${namespace}.${name}`;
    } catch (error) {
      notice(`The ${name.toLowerCase()} of ${subject} is left untyped: ${messageOf(error)}`);
      return undefined;
    }
  }

  for (const server of sortedByName(servers)) {
    const functions: string[] = [];
    for (const tool of sortedByName(server.tools).map(normalizeTool)) {
      if (RESERVED_TOOL_NAMES.includes(tool.name)) continue;
      const subject = `${server.name} ${tool.name}`;
      const input = await declareSchema(subject, "Input", tool.inputSchema);
      const output = await declareSchema(subject, "Output", tool.outputSchema);
      const types = [input ?? "Record<string, unknown>", ...(output ? [output] : [])].join(", ");
      functions.push(`${commentOf(tool.description)}${reviewableJson(tool.name)}: ToolFunction<${types}>;`);
    }
    members.push(`${reviewableJson(server.name)}: {\n${indent(functions.join("\n"))}\n};`);
  }
  const merged = `interface Servers {\n${indent(members.join("\n"))}\n}`;
  return `${[HEADER, `declare module "mcpcmd" {\n${indent(merged)}\n}`, ...namespaces].join("\n\n")}\n`;
}

function compileSchema(schema: unknown, name: string): Promise<string> {
  // Under `properties`, such a key is an argument's name, and holds a schema.
  const withoutCode = JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    CODE_KEYWORDS.has(key) && !isObject(value) ? undefined : value,
  );
  const root = asObject(withoutCode);
  refuseCircularType(root);
  // With `openapi`, the compiler would take the schema for a whole API, and declare other names.
  return compile({ ...root, title: name, openapi: undefined } as JSONSchema, name, COMPILER_OPTIONS);
}

/** The compiler would write `type A = A | null`, which is invalid. A type may hold itself only in an object or a list. */
function refuseCircularType(root: JsonObject): void {
  const parts = objectsIn(root);
  const byAnchor = new Map<unknown, JsonObject>(parts.map((part) => [part.$id ?? `#${part.$anchor}`, part]));
  const [entered, passed] = [new Set<JsonObject>(), new Set<JsonObject>()];

  function check(schema: unknown): void {
    if (!isObject(schema) || passed.has(schema)) return;
    if (entered.has(schema)) throw new Error("A $ref leads back to itself, outside any object or list.");
    entered.add(schema);
    const { $ref, allOf, anyOf, oneOf, extends: base } = schema;
    if (typeof $ref === "string") check(resolvePointer(root, $ref) ?? byAnchor.get($ref));
    for (const member of [allOf, anyOf, oneOf, base].flat()) check(member);
    passed.add(schema);
  }
  for (const part of parts) check(part);
}

function objectsIn(value: unknown): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap(objectsIn);
  return isObject(value) ? [value, ...objectsIn(Object.values(value))] : [];
}

/** Of several with one name, the first stays. */
function sortedByName<Item extends { name: string }>(items: readonly Item[]): Item[] {
  const byName = new Map(items.toReversed().map((item) => [item.name, item]));
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Turns texts into identifiers. A number after `$` tells apart those that would be the same. */
function uniqueIdentifiers(): (text: string) => string {
  const uses = new Map<string, number>();
  return (text) => {
    const identifier = text.replace(/\W+/g, "_").replace(/^\d/, "_$&");
    const count = (uses.get(identifier) ?? 0) + 1;
    uses.set(identifier, count);
    return count === 1 ? identifier : `${identifier}$${count}`;
  };
}

function commentOf(description: unknown): string {
  if (typeof description !== "string" || !description.trim()) return "";
  const lines = description
    .trim()
    .replaceAll("*/", "*\\/")
    .split(/\r\n?|[\n\u2028\u2029]/);
  return ["/**", ...lines.map((line) => ` * ${line}`.trimEnd()), " */\n"].join("\n");
}

function indent(text: string): string {
  return text.replace(/(?<=^|\n)(?=[^\n])/g, "  ");
}
