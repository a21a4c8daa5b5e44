import { argumentsOf } from "../../../actions/input.ts";
import { asArray, asObject, type JsonObject, mapValues, toText } from "../../../base/json.ts";
import { unknownName } from "../../../base/suggest.ts";
import { prepareArguments } from "../../../tools/arguments.ts";
import { defineCommand } from "../../command.ts";
import { withSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { inputOptions, readInput } from "../../input/tool-input.ts";
import { prepareDelivery, resultOptions } from "../../result-output.ts";

export default defineCommand({
  usage: "<server> <name> [pairs...] [-- command...]",
  description: "Fill in a prompt.\nGive its arguments as for a tool. They are sent as strings.",
  options: { ...inputOptions, ...resultOptions },
  examples: ["mcpcmd prompts get demo explain topic=tides"],
  globalFlags: [...printingFlags, ...connectionFlags],
  output: "The prompt's messages as the server sent them.",
  async run(invocation, context) {
    const {
      operands: [, name, ...pairs],
      options,
    } = invocation;
    const input = await readInput(pairs, options, context.environment);
    const deliver = await prepareDelivery(options, context);
    return withSession(invocation, "read", context, async (session, call) => {
      const prompts = await session.list("prompts/list", call);
      const prompt = prompts.find((each) => each.name === name);
      if (!prompt) {
        const names = prompts.map((each) => toText(each.name));
        throw unknownName(
          "TOOL_NOT_FOUND",
          `Server ${session.server.name} has no prompt "${name}".`,
          name,
          names,
        );
      }
      const inputSchema = inputSchemaOf(prompt);
      const given = await argumentsOf(input, { inputSchema, isReadOnly: async () => true }, call);
      return deliver(
        session.getPrompt(name, mapValues(prepareArguments(given, inputSchema), toText), call),
        session,
      );
    });
  },
});

function inputSchemaOf(prompt: JsonObject): JsonObject {
  const args = asArray(prompt.arguments).map(asObject);
  return {
    properties: Object.fromEntries(
      args.map(({ name }) => [name, { type: ["string", "number", "boolean", "object"] }]),
    ),
    required: args.filter(({ required }) => required).map(({ name }) => name),
  };
}
