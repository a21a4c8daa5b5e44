import type { Call } from "../../../actions/action.ts";
import { serverReferences } from "../../../app/registry.ts";
import { McpcmdError } from "../../../base/errors.ts";
import { toText } from "../../../base/json.ts";
import { remediation } from "../../../base/shell.ts";
import type { Session } from "../../../client/session.ts";
import { ToolCache } from "../../../client/tool-cache.ts";
import { summarize } from "../../../registry/server.ts";
import { formatSignature } from "../../../tools/signature.ts";
import type { ListedTool } from "../../../tools/tool.ts";
import { createCall } from "../../call.ts";
import { type Context, defineCommand, type Outcome } from "../../command.ts";
import { withSession } from "../../connect.ts";
import { connectionFlags, printingFlags } from "../../global-flags.ts";
import { printable, type Terminal } from "../../output/terminal.ts";
import { NO_SERVERS, signaturesView, toolsView } from "../../output/views.ts";

const styles = {
  full: { present: (tool: ListedTool) => tool, view: toolsView },
  brief: { present: formatSignature, view: signaturesView },
};

type ListStyle = (typeof styles)[keyof typeof styles];

export default defineCommand({
  usage: "[server] [-- command...]",
  description: `List a server's tools, or with --all those of every server.
With --all, a server that fails is named and passed over; the command fails only if every server does.`,
  options: {
    all: { type: "bool", description: "List the tools of every server" },
    brief: {
      type: "bool",
      description: "Give only each tool's signature, such as add(a: number, b?: number)",
    },
  },
  examples: [
    "mcpcmd tools list demo --pretty",
    "mcpcmd tools list demo --brief",
    "mcpcmd tools list --all --brief",
  ],
  globalFlags: [...printingFlags, ...connectionFlags],
  output:
    "{tools}, with --brief also {instructions?, cwd?}, or with --all, {servers: [{server, tools}]}, where a failed server has an error.",
  async run(invocation, context) {
    const { operands, commandLine, options } = invocation;
    const style = options.brief ? styles.brief : styles.full;
    if (options.all ? operands.length + commandLine.length > 0 : operands.length === 0) {
      throw new McpcmdError(
        "USAGE_ERROR",
        "Give either a server or --all.",
        remediation("help", "tools", "list"),
      );
    }
    if (options.all) return listAll(style, context);
    return withSession(invocation, "read", context, async (session, call) => {
      const tools = await listAndCache(session, call, context);
      const about = options.brief ? { instructions: session.info.instructions, cwd: session.cwd } : {};
      return {
        data: { tools: tools.map((tool) => style.present(tool)), ...about },
        view: (terminal) =>
          [
            style.view(terminal, tools),
            about.cwd && `Working folder: ${printable(about.cwd)}`,
            about.instructions && `Instructions: ${printable(toText(about.instructions))}`,
          ]
            .filter(Boolean)
            .join("\n\n"),
      };
    });
  },
});

async function listAndCache(session: Session, call: Call, { environment }: Context): Promise<ListedTool[]> {
  await new ToolCache(session.server, environment).fill(session, call);
  return session.listTools(call);
}

async function listAll({ present, view }: ListStyle, context: Context): Promise<Outcome> {
  const { reportFailures, survey } = await import("../../../app/survey.ts");
  const { app } = context;
  const servers = await serverReferences(await app.registry());
  const results = await survey(
    [...servers.keys()],
    async (_, connect, call) => listAndCache(await connect(), call, context),
    app,
    createCall(context),
  );
  const data = {
    servers: results.map(({ target, value: tools = [], error }) => ({
      server: summarize(target),
      tools: tools.map((tool) => present(tool)),
      error,
    })),
  };
  reportFailures(results, data, app);
  const sections = (terminal: Terminal): string[] =>
    results.flatMap(({ target, value: tools }) => {
      const title = terminal.style("bold", servers.get(target) ?? target.id);
      return tools ? `${title}\n${view(terminal, tools)}` : [];
    });
  return { data, view: (terminal) => sections(terminal).join("\n\n") || NO_SERVERS };
}
