import { resolve } from "node:path";
import { serverReferences } from "../../app/registry.ts";
import { listForLock } from "../../app/survey.ts";
import { McpcmdError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { remediation } from "../../base/shell.ts";
import { readText } from "../../platform/files.ts";
import type { Server } from "../../registry/server.ts";
import { declareServers, type ServerTools } from "../../tools/declarations.ts";
import { LockFile } from "../../tools/lock/lock-file.ts";
import { redactTool } from "../../tools/secrets.ts";
import { createCall } from "../call.ts";
import { type Context, defineCommand } from "../command.ts";
import { toTarget } from "../connect.ts";
import { sessionFlags } from "../global-flags.ts";

export default defineCommand({
  usage: "[server...] [-- command...]",
  description: `Print TypeScript declarations for servers' tools.
With them in a project, the compiler checks each call through the library's \`tools\`. With no name, all servers are declared. With --locked, the tools come from mcpcmd.lock, and nothing connects.`,
  options: {
    check: {
      type: "string",
      placeholder: "FILE",
      description: "Print nothing, and fail if this file is stale",
    },
  },
  examples: ["mcpcmd types demo > mcp.d.ts", "mcpcmd types --locked --check mcp.d.ts"],
  globalFlags: [...sessionFlags, "locked", { tolerated: "compact" }],
  output: "The declarations. A stale file is SCHEMA_CHANGED.",
  async run({ operands, commandLine, options: { check } }, context) {
    const { environment, flags } = context;
    // Stdout is often a source file, which must not get an error's JSON.
    context.report.isBare = true;
    const path = check === undefined ? undefined : resolve(environment.cwd, check);
    const saved = path && readText(path, limits.configBytes, "INPUT_SOURCE_INVALID");
    const servers = flags.locked
      ? LockFile.read(environment).toolsOf(operands)
      : await list(
          operands.map((operand) => toTarget(operand, commandLine, environment)),
          context,
        );
    const declarations = await declareServers(servers, environment.notice);
    if (saved === undefined) return { data: declarations, bare: declarations };
    if (saved.replaceAll("\r\n", "\n").trim() === declarations.trim()) return undefined;
    const message = `${path} is stale. To renew it, run this command without --check, and save its output there.`;
    throw new McpcmdError("SCHEMA_CHANGED", message);
  },
});

async function list(names: readonly (string | Server)[], context: Context): Promise<ServerTools[]> {
  const { app } = context;
  const targets = names.length > 0 ? names : [...(await serverReferences(await app.registry())).values()];
  if (targets.length === 0) {
    throw new McpcmdError("USAGE_ERROR", "No servers are set up, so name one.", remediation("help", "types"));
  }
  const listings = await listForLock(targets, app, createCall(context));
  return listings.map(({ name, tools, redactor }) => ({
    name,
    tools: tools.map((tool) => redactTool(tool, redactor)),
  }));
}
