import { exitCodes, McpcmdError } from "../base/errors.ts";
import { mapValues, toText } from "../base/json.ts";
import { flagOf, type Option, type OptionTable } from "../formats/options.ts";
import type { Command, CommandSources, Context, Group, TeamCli } from "./command.ts";
import { globalFlags, honouredFlags } from "./global-flags.ts";
import { allGroups, type FoundCommand } from "./lookup.ts";
import { table } from "./output/table.ts";
import { printable, type Terminal } from "./output/terminal.ts";

const FIRST_STEPS = [
  "mcpcmd tools call demo add a=2 b=3",
  "mcpcmd servers list --pretty",
  "mcpcmd help tools call",
];

/** Longer choices go in a flag's description, since the widest flag sets the column for all. */
const WIDEST_CHOICES = 30;

const FROM_EXTENSIONS = "From your extensions";
const SECTIONS: Record<string, string[]> = {
  "Use servers": ["tools", "resources", "prompts", "tasks", "skills", "serve"],
  "Set servers up": ["servers", "sources", "auth", "doctor", "daemon", "mcp"],
  Automate: ["run", "providers", "ext", "config", "types"],
  "Develop a server": ["inspect", "request", "lint", "test"],
  [FROM_EXTENSIONS]: [],
  Help: ["help", "completion"],
};

export interface OptionHelp extends Omit<Option, "flag"> {
  name: string;
}

export interface CommandHelp {
  path: string[];
  usage: string;
  description: string;
  examples: readonly string[];
  /** What the operands of a declared command take. */
  operands?: OptionHelp[];
  options: OptionHelp[];
  /** The global flags that it honours. */
  globalOptions: OptionHelp[];
  output: string;
  /** The error codes behind each exit status. */
  exitCodes: Record<string, string[]>;
}

/** Prints the help of everything, of a group or of a command. */
export async function showHelp(
  { path, group, command, error }: FoundCommand,
  { stdout, flags, commands: sources }: Context,
): Promise<undefined> {
  if (error) throw error;
  const { team } = sources;
  const rename = (text: string): string => team?.rename(text) ?? text;
  if (team?.extension.problem) throw new McpcmdError("CONFIG_INVALID", team.extension.problem);
  if (path.length === 0 && !flags.json && !team)
    return void (await stdout.show(overviewPage(stdout, await allGroups(sources), sources.builtins)));

  const commands = command
    ? [describeCommand(path, command)]
    : await describeGroups(group ? [[path.join(" "), group]] : await allGroups(sources));
  const [only] = commands;
  if (flags.json) {
    const listed = commands.map(({ globalOptions: _, ...command }) => command);
    await stdout.emit(
      rename(JSON.stringify({ version: 1, commands: listed, globalOptions: describeOptions(globalFlags) })),
    );
  } else if (team && path.length === 0) {
    await stdout.show(rename(teamPage(stdout, team, commands)));
  } else {
    await stdout.show(
      rename(command && only ? commandPage(stdout, only) : groupPage(stdout, group?.summary ?? "", commands)),
    );
  }
}

export async function describeGroups(groups: Iterable<[string, Group]>): Promise<CommandHelp[]> {
  const loaders = [...groups].flatMap(([name, group]) =>
    "command" in group
      ? [{ path: name.split(" "), load: group.command }]
      : Object.entries(group.commands).map(([word, load]) => ({ path: `${name} ${word}`.split(" "), load })),
  );
  return Promise.all(loaders.map(async ({ path, load }) => describeCommand(path, (await load()).default)));
}

function describeCommand(path: string[], command: Command): CommandHelp {
  const { usage, description, examples = [], options = {}, output, kind = "builtin" } = command;
  const statuses: Record<string, string[]> = { 0: [] };
  for (const [code, { [kind]: status }] of Object.entries(exitCodes))
    statuses[status] = [...(statuses[status] ?? []), code];
  return {
    path,
    usage: ["mcpcmd", ...path, command.operand ?? usage].filter(Boolean).join(" "),
    description,
    examples,
    operands: command.operands?.length
      ? describeOptions(Object.fromEntries(command.operands.entries()))
      : undefined,
    options: describeOptions(options),
    globalOptions: describeOptions(honouredFlags(command)),
    output,
    exitCodes: statuses,
  };
}

export function describeOptions(options: OptionTable): OptionHelp[] {
  return Object.entries(options).map(([key, option]) => {
    const { flag: _, isBare: __, ...facts } = option;
    return { name: flagOf(key, option), ...facts };
  });
}

/** An option as the two cells of its row in help. */
export function optionRow({
  name,
  type,
  placeholder,
  description,
  required,
  choices,
  default: fallback,
}: OptionHelp): string[] {
  const words = choices?.map(toText);
  const inline = !placeholder && words && words.join("|").length <= WIDEST_CHOICES ? words.join("|") : "";
  const value = placeholder ?? (inline || (type === "list" ? "VALUE" : type.toUpperCase()));
  const notes = [
    required && "required",
    type === "list" && "repeatable",
    fallback !== undefined && `default ${toText(fallback)}`,
    !inline && words && `one of ${words.join(", ")}`,
  ];
  const note = notes.filter(Boolean).join(", ");
  return [
    type === "bool" || (!name.startsWith("-") && !inline) ? name : `${name} ${value}`,
    [description, note && `(${note})`].filter(Boolean).join(" "),
  ];
}

function page(terminal: Terminal, intro: string, sections: Record<string, string[][]>): string {
  const filled = Object.entries(sections).filter(([, rows]) => rows.length > 0);
  const bodies = filled.map(([title, rows]) => {
    // A usage or an example is left unwrapped, so that it can be copied.
    const body =
      rows.every((row) => row.length === 1) && title !== "Output"
        ? rows.map((row) => `  ${printable(row.join())}`).join("\n")
        : table(terminal, rows, { indent: "  " });
    return `${terminal.style("bold", title)}\n${body}`;
  });
  return [table(terminal, [[intro]]), ...bodies].join("\n\n");
}

function overviewPage(
  terminal: Terminal,
  groups: Map<string, Group>,
  builtins: CommandSources["builtins"],
): string {
  const sections: Record<string, string[][]> = mapValues(SECTIONS, () => []);
  for (const [name, group] of groups) {
    const isBuiltin = builtins.get(name) === group;
    const title = Object.keys(SECTIONS).find((each) => isBuiltin && SECTIONS[each]?.includes(name));
    const summary =
      "commands" in group ? `${group.summary}: ${Object.keys(group.commands).join(", ")}` : group.summary;
    sections[title ?? FROM_EXTENSIONS]?.push([name, summary]);
  }
  const body = page(terminal, "Use any MCP server from a shell.", {
    Usage: [["mcpcmd <command> [flags]"]],
    ...sections,
    Examples: FIRST_STEPS.map((example) => [example]),
  });
  const note = '"mcpcmd help <command>" shows its flags, and "mcpcmd --version" the version.';
  return `${body}\n\n${terminal.style("dim", table(terminal, [[note]]))}`;
}

function groupPage(terminal: Terminal, summary: string, commands: readonly CommandHelp[]): string {
  return page(terminal, `${summary}.`, { Commands: commands.map(commandRow) });
}

function teamPage(
  terminal: Terminal,
  { name, extension }: TeamCli,
  commands: readonly CommandHelp[],
): string {
  const honoured = new Set(commands.flatMap(({ globalOptions }) => globalOptions.map(({ name }) => name)));
  const flags = describeOptions(globalFlags).filter(({ name }) => honoured.has(name));
  return page(terminal, extension.description ?? name, {
    Usage: [[`${name} <command> [flags]`]],
    Commands: commands.map(commandRow),
    Flags: [...flags.map(optionRow), ["--version", "Show the version"]],
  });
}

function commandRow({ path, description }: CommandHelp): string[] {
  return [path.join(" "), description.split("\n", 1).join()];
}

function commandPage(
  terminal: Terminal,
  {
    description,
    usage,
    operands = [],
    options,
    globalOptions,
    output,
    examples,
    exitCodes: statuses,
  }: CommandHelp,
): string {
  return page(terminal, description, {
    Usage: [[usage]],
    Arguments: operands.map(optionRow),
    Flags: options.map(optionRow),
    "Shared flags": globalOptions
      .filter(({ name }) => !options.some((own) => own.name === name))
      .map(optionRow),
    Output: [[output]],
    "Exit codes": Object.entries(statuses).map(([status, codes]) => [status, codes.join(", ") || "Success"]),
    Examples: examples.map((example) => [example]),
  });
}
