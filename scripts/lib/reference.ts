import { builtinGroups } from "../../src/cli/commands/index.ts";
import { globalFlags } from "../../src/cli/global-flags.ts";
import {
  type CommandHelp,
  describeGroups,
  describeOptions,
  type OptionHelp,
  optionRow,
} from "../../src/cli/help.ts";

const INTRO = `# Commands

<!-- Written by scripts/generate from the commands' definitions. -->

\`mcpcmd help <command>\` shows the same, and \`mcpcmd help --json\` gives it to programs. "Output" is the envelope's \`data\`, unless it says otherwise.`;

function prose(text: string): string {
  return text.replace(/[<*[\]|]/g, "\\$&").replace(/\n+/g, "\n\n");
}

function flagTable(options: readonly OptionHelp[]): string {
  const rows = options
    .map(optionRow)
    .map(([flag = "", text = ""]) => `| \`${flag.replaceAll("|", "\\|")}\` | ${prose(text)} |`);
  return ["| Flag | Meaning |", "| --- | --- |", ...rows].join("\n");
}

function section({
  path,
  usage,
  description,
  options,
  globalOptions,
  output,
  examples,
}: CommandHelp): string {
  return [
    `## ${path.join(" ")}`,
    `\`${usage}\``,
    prose(description),
    options.length > 0 && flagTable(options),
    `Global flags: ${globalOptions.map(({ name }) => `\`${name}\``).join(", ")}.`,
    `Output: ${prose(output)}`,
    examples.length > 0 && ["```sh", ...examples, "```"].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The text of docs/commands.md. */
export async function commandReference(): Promise<string> {
  const commands = await describeGroups(builtinGroups);
  const everywhere = `## Global flags\n\nThese may stand before or after a command's name. A command refuses one that it would ignore, unless it does what the flag asks in any case, as \`tools list\` does with \`--read-only\`.\n\n${flagTable(describeOptions(globalFlags))}`;
  return `${[INTRO, everywhere, ...commands.map(section)].join("\n\n")}\n`;
}
