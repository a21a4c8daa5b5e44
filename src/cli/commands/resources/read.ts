import { defineCommand } from "../../command.ts";
import { withSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { prepareDelivery, resultOptions } from "../../result-output.ts";

export default defineCommand({
  usage: "<server> <uri> [-- command...]",
  description: "Read a resource.",
  options: resultOptions,
  examples: ["mcpcmd resources read demo demo://readme --result text"],
  globalFlags: [...printingFlags, ...connectionFlags],
  output: "The resource's contents as the server sent them.",
  async run(invocation, context) {
    const deliver = await prepareDelivery(invocation.options, context);
    return withSession(invocation, "read", context, (session, call) =>
      deliver(session.readResource(invocation.operands[1], call), session),
    );
  },
});
