import { defineCommand } from "../command.ts";
import { showHelp } from "../help.ts";
import { lookUp, specialized } from "../lookup.ts";

export default defineCommand({
  usage: "[command...]",
  description: "Show help.\nIt reads no server config and uses no network.",
  examples: ["mcpcmd help tools call", "mcpcmd help --json"],
  globalFlags: ["json", "ext", { tolerated: "pretty" }, { tolerated: "compact" }],
  output: "Text or, with --json, {version, commands, globalOptions}.",
  async run({ operands }, context) {
    let found = await lookUp(operands, context.commands);
    if (operands[0] === "mcp" && found.path.length === 0) {
      const { translateMcpLine } = await import("../mcp-commands.ts");
      found = await lookUp(translateMcpLine(operands, operands[1], context.environment), context.commands);
    }
    return showHelp({ ...found, command: specialized(found, operands, context.environment) }, context);
  },
});
