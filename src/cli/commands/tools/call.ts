import { callTool } from "../../../app/tool-call.ts";
import { McpcmdError } from "../../../base/errors.ts";
import { Redactor } from "../../../base/redaction/redactor.ts";
import type { ServerSummary } from "../../../registry/server.ts";
import { defineCommand } from "../../command.ts";
import { toTarget, withCall } from "../../connect.ts";
import { callFlags, printingFlags } from "../../global-flags.ts";
import { inputOptions, readInput } from "../../input/tool-input.ts";
import { prepareDelivery, resultOptions } from "../../result-output.ts";

export default defineCommand({
  usage: "<server> <tool> [pairs...] [-- command...]",
  description: `Call a tool.
Give its arguments as pairs, with --input or --input-file, or as JSON on stdin. Beside pairs or --input, JSON on stdin is not read. In a pair, key=value takes its type from the tool's schema, key:=json is strict JSON, and key@=path is a file's text, or with - stdin's. A repeated key fills an array, and a.b=1 a nested key. With a server and a tool, --help shows that tool. A tool that runs as a task is followed to its result.`,
  options: {
    ...inputOptions,
    unchecked: { type: "bool", description: "Send the arguments as they are, also to an unlisted tool" },
    detach: { type: "bool", description: "Print the task that the call becomes, and leave it running" },
    ...resultOptions,
  },
  examples: [
    "mcpcmd tools call demo add a=2 b=3",
    `mcpcmd tools call demo echo --input '{"message": "hello"}' --result text`,
    "mcpcmd tools call - read_text_file path=notes.txt -- npx -y @modelcontextprotocol/server-filesystem .",
  ],
  globalFlags: [...printingFlags, ...callFlags, "header"],
  output: "The tool's result as the server sent it.",
  async explain(invocation, context) {
    const outcome = await (await import("./get.ts")).default.run(invocation, context);
    if (context.flags.json || !outcome?.view) return outcome;
    return void (await context.stdout.show(outcome.view(context.stdout)));
  },
  async run(invocation, context) {
    const {
      operands: [operand, tool, ...pairs],
      options,
    } = invocation;
    const { detach, unchecked } = options;
    if (detach && (options.result || options.save)) {
      throw new McpcmdError(
        "USAGE_ERROR",
        "--detach leaves the result to `tasks wait`, which takes --result and --save.",
      );
    }
    const input = await readInput(pairs, options, context.environment);
    const deliver = await prepareDelivery(options, context);
    const target = toTarget(operand, invocation.commandLine, context.environment);
    const onServer = (server: ServerSummary): void => {
      context.report.server = server;
    };
    const redactor = new Redactor();
    return withCall(context, (call) => {
      const toolCall = { target, tool, input, unchecked, detach };
      return deliver(callTool(context.app, toolCall, { ...call, onServer, redactor }), { redactor });
    });
  },
});
