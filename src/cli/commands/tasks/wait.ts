import { defineCommand } from "../../command.ts";
import { withKeptSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { prepareDelivery, resultOptions } from "../../result-output.ts";

export default defineCommand({
  usage: "<server> <id> [-- command...]",
  description: "Wait for a task's result.\nCtrl+C and --timeout end the wait, and leave the task running.",
  options: resultOptions,
  examples: ["mcpcmd tasks wait reports 7f3a --result text"],
  globalFlags: [...printingFlags, ...connectionFlags],
  output: "The tool's result as the server sent it.",
  async run(invocation, context) {
    const deliver = await prepareDelivery(invocation.options, context);
    return withKeptSession(invocation, "read", context, (session, call) =>
      deliver(session.waitForTask(invocation.operands[1], call), session),
    );
  },
});
