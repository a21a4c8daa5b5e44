import { counted } from "../../base/counted.ts";
import { asObject, type JsonObject, toText } from "../../base/json.ts";
import { shellLine } from "../../base/shell.ts";
import type { ServerConfig } from "../../registry/config-schema.ts";
import { blocksOf, describeBlock } from "../../tools/results.ts";
import { SchemaReader } from "../../tools/schema-reader.ts";
import { formatSignature } from "../../tools/signature.ts";
import type { ListedTool } from "../../tools/tool.ts";
import { table } from "./table.ts";
import { printable, type Terminal } from "./terminal.ts";

export const NO_SERVERS = "No servers yet. Add one with: mcpcmd servers add <name> -- <command>";

function indentedJson(value: unknown): string {
  return printable(JSON.stringify(value, null, 2) ?? "");
}

function firstLine(text: unknown): string {
  return (
    toText(text ?? "")
      .trim()
      .split("\n", 1)[0] ?? ""
  );
}

export function firstSentence(text: unknown): string {
  return firstLine(text).split(/(?<=\w\w\.) (?=\p{Lu})/u, 1)[0] ?? "";
}

/** The URL or command line of a definition whose secrets have been redacted. */
export function targetOf({ url, command = "", args = [] }: ServerConfig): string {
  return url ?? shellLine([command, ...args]);
}

function heading(terminal: Terminal, tool: ListedTool, signature = formatSignature(tool)): string {
  return terminal.style("cyan", tool.name) + printable(signature.slice(tool.name.length));
}

function summaryLine(terminal: Terminal, summary: string): string {
  return summary && `\n${table(terminal, [[summary]], { indent: "  " })}`;
}

export function signaturesView(terminal: Terminal, tools: readonly ListedTool[]): string {
  return tools.map((tool) => heading(terminal, tool)).join("\n") || "No tools.";
}

/** Search results, each as the words that follow `tools call`. */
export function matchesView(
  terminal: Terminal,
  tools: readonly (ListedTool & { server: string; signature: string })[],
): string {
  const entries = tools.map(
    (tool) =>
      `${terminal.style("bold", tool.server)} ${heading(terminal, tool, tool.signature)}${summaryLine(terminal, firstSentence(tool.description))}`,
  );
  return entries.join("\n") || "No tool matches.";
}

export function lockView(
  terminal: Terminal,
  title: string,
  servers: readonly { name: string; tools: number }[],
): string {
  const rows = servers.map(({ name, tools }) => [name, counted(tools, "tool")]);
  return `${printable(title)}\n${table(terminal, rows, { indent: "  " })}`;
}

export function toolsView(terminal: Terminal, tools: readonly ListedTool[]): string {
  return (
    tools
      .map((tool) => heading(terminal, tool) + summaryLine(terminal, firstLine(tool.description)))
      .join("\n") || "No tools."
  );
}

export function toolView(terminal: Terminal, tool: ListedTool): string {
  const { readOnlyHint, destructiveHint } = asObject(tool.annotations);
  const mark = readOnlyHint === true ? "  (read-only)" : destructiveHint === true ? "  (destructive)" : "";
  return [
    heading(terminal, tool) + mark,
    printable(toText(tool.description ?? "")),
    fieldsView(terminal, tool.inputSchema),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** A row for each field of a schema. A nested one has the name that a pair gives it, such as `edits.0.text`. */
export function fieldsView(terminal: Terminal, root: unknown): string {
  const schema = new SchemaReader(root);
  const rows: string[][] = [];
  // A schema may refer to itself, or many times to one part, so each object is listed once.
  const listed = new Set<unknown>();
  function addRows(owners: JsonObject[], prefix: string): void {
    const isNew = owners.some(({ properties }) => properties && !listed.has(properties));
    for (const { properties } of owners) listed.add(properties);
    for (const { name, variants, required, default: fallback } of isNew ? schema.fieldsOf(owners) : []) {
      const note =
        fallback === undefined ? (required ? "required" : "") : `default ${JSON.stringify(fallback)}`;
      const description = variants.find((variant) => variant.description)?.description;
      rows.push([prefix + name, schema.describe(variants), note, toText(description)]);
      addRows(variants, `${prefix}${name}.`);
      addRows(schema.variantsOfItem(variants, 0), `${prefix}${name}.0.`);
    }
  }
  addRows(schema.variantsOf(root), "");
  // Off a terminal, padding would only lengthen what a model must read.
  if (terminal.isInteractive) return table(terminal, rows, { indent: "  " });
  return printable(rows.map((row) => `  ${row.filter(Boolean).join("  ")}`).join("\n"));
}

/** One row an item, one column a key. */
export function listView(terminal: Terminal, items: readonly JsonObject[], keys: readonly string[]): string {
  if (items.length === 0) return "None.";
  const headers = keys.map((key) => key.replace(/[A-Z]/g, " $&").toUpperCase());
  return table(
    terminal,
    items.map((item) => keys.map((key) => firstLine(item[key]))),
    { headers },
  );
}

/** The result of a call, a read or a prompt: its text, with a note in place of each binary block. */
export function resultView(terminal: Terminal, result: JsonObject): string {
  const blocks = blocksOf(result).map((block) => {
    const text = block.text ?? asObject(block.resource).text;
    return typeof text === "string"
      ? terminal.escape(text)
      : terminal.style("dim", `[${describeBlock(block)}]`);
  });
  return blocks.length > 0 ? blocks.join("\n") : indentedJson(result.structuredContent ?? result);
}
