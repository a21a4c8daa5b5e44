import { serverReferences } from "../../../app/registry.ts";
import { listForLock } from "../../../app/survey.ts";
import { McpcmdError } from "../../../base/errors.ts";
import { remediation } from "../../../base/shell.ts";
import { LockFile, lockEntryName } from "../../../tools/lock/lock-file.ts";
import { createCall } from "../../call.ts";
import { defineCommand } from "../../command.ts";
import { toTargets } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { lockView } from "../../output/views.ts";

export default defineCommand({
  usage: "[server...] [-- command...]",
  description: `Record servers' tools in mcpcmd.lock, for "tools check" and --locked.
The named servers, or all that are set up, are added to the file or updated in it. Other entries stay. If a server fails, nothing is written.`,
  options: { prune: { type: "bool", description: "Drop the entries of all other servers" } },
  examples: ["mcpcmd tools lock demo", "mcpcmd tools lock demo --prune"],
  globalFlags: [...printingFlags, ...connectionFlags],
  output: "{path, servers: [{name, tools}]}, where tools is a count.",
  async run({ commandLine, operands, options }, context) {
    const names =
      operands.length > 0 ? operands : [...(await serverReferences(await context.app.registry())).values()];
    if (names.length === 0) {
      throw new McpcmdError(
        "USAGE_ERROR",
        "No servers are set up, so name one to lock.",
        remediation("help", "tools", "lock"),
      );
    }
    const targets = toTargets(names, commandLine, context.environment);
    const listed = await listForLock(targets, context.app, createCall(context));
    const path = await LockFile.record(listed, { prune: options.prune === true }, context.environment);
    const servers = listed.map(({ server, name, tools }) => ({
      name: lockEntryName(server, name),
      tools: tools.length,
    }));
    return { data: { path, servers }, view: (terminal) => lockView(terminal, `Locked in ${path}:`, servers) };
  },
});
