import { defineCommand } from "../../command.ts";
import { withKeptSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";

export default defineCommand({
  usage: "<server> <id> [-- command...]",
  description:
    "Ask a server to cancel a task.\nThe server may take a while to stop it, or finish it after all.",
  examples: ["mcpcmd tasks cancel reports 7f3a"],
  globalFlags: [...printingFlags, ...connectionFlags, "readOnly"],
  output: "The task as the server describes it afterwards.",
  run: (invocation, context) =>
    withKeptSession(invocation, "read", context, async (session, call) => ({
      data: await session.cancelTask(invocation.operands[1], call),
    })),
});
