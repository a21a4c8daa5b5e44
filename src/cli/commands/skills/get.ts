import { findSkill, readSkillFile } from "../../../client/skills.ts";
import { defineCommand } from "../../command.ts";
import { withSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { prepareDelivery, resultOptions } from "../../result-output.ts";

export default defineCommand({
  usage: "<server> <skill> [file] [-- command...]",
  description: `Read a skill that a server publishes, or one of its files.
Give the skill's name or URI. A file is printed only if it has the size, digest and frontmatter that the server lists for it.`,
  options: resultOptions,
  examples: [
    "mcpcmd skills get billing refunds --result text",
    "mcpcmd skills get billing refunds examples/email.md",
  ],
  globalFlags: [...printingFlags, ...connectionFlags],
  output: "{skill, contents}: the skill's entry, and the file as a resource's contents.",
  async run(invocation, context) {
    const [, reference, path] = invocation.operands;
    const deliver = await prepareDelivery(invocation.options, context);
    return withSession(invocation, "read", context, async (session, call) => {
      const skill = await findSkill(session, reference, call);
      return deliver(
        readSkillFile(session, skill, path, call).then((content) => ({ skill, contents: [content] })),
        session,
      );
    });
  },
});
