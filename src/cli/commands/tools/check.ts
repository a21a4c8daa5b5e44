import { listForLock } from "../../../app/survey.ts";
import { describeChanges } from "../../../tools/lock/changes.ts";
import { LockFile, lockEntryName } from "../../../tools/lock/lock-file.ts";
import { createCall } from "../../call.ts";
import { defineCommand } from "../../command.ts";
import { toTargets } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { printable } from "../../output/terminal.ts";
import { lockView } from "../../output/views.ts";

export default defineCommand({
  usage: "[server...] [-- command...]",
  description: `Fail if a tool was added, removed or changed since "tools lock".
With no name, it checks every server in mcpcmd.lock. A missing or damaged file fails too, and so does a server that cannot be reached.`,
  options: { breaking: { type: "bool", description: "Fail only on a change that can break a caller" } },
  examples: ["mcpcmd tools check", "mcpcmd tools check --breaking"],
  globalFlags: [...printingFlags, ...connectionFlags],
  output:
    "{path, servers: [{name, tools}]}, where tools is a count. SCHEMA_CHANGED has changes: [{server, tool, change, breaking, differences?}], and so has a check that passes with compatible ones.",
  async run({ commandLine, operands, options }, context) {
    const lock = LockFile.read(context.environment);
    const names = operands.length > 0 ? operands : lock.operands();
    const targets = toTargets(names, commandLine, context.environment);
    const listed = await listForLock(targets, context.app, createCall(context));
    const changes = listed.flatMap((listing) => lock.findChanges(listing));
    if (changes.some(({ breaking }) => breaking || !options.breaking)) throw lock.schemaChanged(changes);
    const { path } = lock;
    const servers = listed.map(({ server, name, tools }) => ({
      name: lockEntryName(server, name),
      tools: tools.length,
    }));
    if (changes.length > 0)
      return {
        data: { path, servers, changes },
        view: () => printable(describeChanges(changes)),
      };
    return { data: { path, servers }, view: (terminal) => lockView(terminal, `As in ${path}:`, servers) };
  },
});
