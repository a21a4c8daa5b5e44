import type { Call } from "../../actions/action.ts";
import { createApp } from "../../app/app.ts";
import { StrayOutput } from "../../app/stray-output.ts";
import { type SurveyResult, survey } from "../../app/survey.ts";
import { counted } from "../../base/counted.ts";
import { type ErrorCode, McpcmdError } from "../../base/errors.ts";
import { remediation, shellLine } from "../../base/shell.ts";
import type { Session } from "../../client/session.ts";
import { describeProblem } from "../../formats/document.ts";
import type { Server } from "../../registry/server.ts";
import { reportSources, type SourceReport } from "../../registry/source-reports.ts";
import { checkTools } from "../../tools/lint/tool-rules.ts";
import { createCall } from "../call.ts";
import { type Context, defineCommand } from "../command.ts";
import { toTarget } from "../connect.ts";
import { connectionFlags, printingFlags } from "../global-flags.ts";
import { type Check, checksView } from "../output/server-views.ts";
import type { Terminal } from "../output/terminal.ts";

type CheckResult = Omit<Check, "subject">;

export default defineCommand({
  usage: "[server] [-- command...]",
  description: `Check each server and say how to repair it.
Reads every config file, then connects to each server and lists its tools. It calls none, and skips unapproved servers.`,
  examples: ["mcpcmd doctor --pretty", "mcpcmd doctor demo"],
  globalFlags: [...printingFlags, ...connectionFlags],
  output:
    "{checks: [{subject, status, message, remediation?}]}. status is ok, warning, skipped or failed, and a failed check makes it PARTIAL_FAILURE.",
  async run({ operands: [reference], commandLine }, context) {
    const isForOne = reference !== undefined || commandLine.length > 0;
    const checks = await (isForOne
      ? checkOne(toTarget(reference ?? "", commandLine, context.environment), context)
      : checkAll(context));
    const view = (terminal: Terminal): string => checksView(terminal, checks, context.environment.home);
    const failed = checks.filter(({ status }) => status === "failed");
    if (failed.length === 0) return { data: { checks }, view };

    if (context.isForPeople) {
      context.report.isBare = true;
      await context.stdout.show(view(context.stdout));
    }
    const subjects = [...new Set(failed.map(({ subject }) => subject))].join(", ");
    throw new McpcmdError(
      "PARTIAL_FAILURE",
      `${failed.length} of ${checks.length} checks failed: ${subjects}`,
      {},
      { checks },
    );
  },
});

async function checkAll(context: Context): Promise<Check[]> {
  const registry = await context.app.registry();
  const servers = await registry.usable();
  const none: Check = {
    subject: "servers",
    status: "warning",
    message: "No server is set up, here or in another host.",
    ...remediation("help", "servers", "add"),
  };
  return [
    ...reportSources(await registry.findings(), context.environment).flatMap(checkSource),
    ...(servers.length > 0 ? await checkServers(servers, context) : [none]),
  ];
}

async function checkOne(target: string | Server, context: Context): Promise<Check[]> {
  if (typeof target !== "string") return checkServers([target], context);
  const candidates = await (await context.app.registry()).findAll(target);
  const warnings = candidates.flatMap(({ duplicates = [] }) =>
    duplicates.flatMap(({ entry }) => entry.warnings),
  );
  return [
    ...warnings.map(
      (warning): Check => ({ subject: warning.path, status: "warning", message: describeProblem(warning) }),
    ),
    ...(await checkServers(
      candidates.map(({ server }) => server),
      context,
    )),
  ];
}

// An unset variable is left to its server's own check.
function checkSource({ path, status, problems }: SourceReport): Check[] {
  const checks = problems
    .filter(({ kind }) => kind !== "unresolved")
    .map(
      (problem): Check => ({
        subject: path,
        status: problem.kind === "invalid" ? "failed" : "warning",
        message: describeProblem(problem),
      }),
    );
  return status === "ok" && checks.length === 0
    ? [{ subject: path, status: "ok", message: "The file is valid." }]
    : checks;
}

async function checkServers(servers: readonly Server[], context: Context): Promise<Check[]> {
  const stdout = new StrayOutput(context.environment);
  const app = createApp(stdout.environment, context.app.options);
  try {
    const results = await survey(
      servers,
      async (_, connect, call) => examine(await connect(), stdout, call),
      app,
      createCall(context),
    );
    return results.map(checkOf);
  } finally {
    await app.close();
  }
}

async function examine(session: Session, stdout: StrayOutput, call: Call): Promise<CheckResult> {
  const { server, info } = session;
  const tools = await session.listTools(call);
  const message = `Connected with protocol ${info.protocolVersion}: ${counted(tools.length, "tool")}.`;
  const errors = [...stdout.findings(session), ...checkTools(tools)].filter(
    ({ severity }) => severity === "error",
  );
  if (errors.length === 0) return { status: "ok", message };
  const rules = [...new Set(errors.map(({ rule }) => rule))].join(", ");
  return {
    status: "warning",
    message: `${message} Hosts may refuse it, for faults that "lint" explains: ${rules}.`,
    ...(server.sources.length > 0 && remediation("lint", server.id, "--pretty")),
  };
}

function checkOf({ target: server, value, error }: SurveyResult<Server, CheckResult>): Check {
  const subject = server.id;
  if (!error) return { subject, ...value };
  if (error.code === "APPROVAL_REQUIRED") {
    const command = shellLine(["mcpcmd", "servers", "approve", subject]);
    return {
      subject,
      status: "skipped",
      message: `Not approved, so it was left alone. A person can review it with: ${command}`,
    };
  }
  const message = [error.message, adviceOn(error.code, server)].filter(Boolean).join("\n");
  const showsMore = server.sources.length > 0 && !error.code.startsWith("CONFIG_");
  const repair =
    error.details.remediation ??
    (showsMore ? remediation("inspect", subject, "--verbose").remediation : undefined);
  return { subject, status: "failed", message, remediation: repair };
}

function adviceOn(code: ErrorCode, { transport, sources: [source] }: Server): string | undefined {
  const where = source ? ` in ${source.path}` : "";
  switch (code) {
    case "CONFIG_UNRESOLVED":
      return `Provide what is missing, or change the definition${where}.`;
    case "TIMEOUT":
      return "If it is only slow to start, as on its first download, pass a longer --timeout.";
    case "MCP_CONNECTION_FAILED":
      return transport === "stdio"
        ? `Make sure that the program is installed, and check its arguments and variables${where}.`
        : `Make sure that the server is running, and check its URL${where}.`;
    default:
      return undefined;
  }
}
