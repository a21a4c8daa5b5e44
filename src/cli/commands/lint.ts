import { type LintReport, lintServer } from "../../app/lint.ts";
import { counted } from "../../base/counted.ts";
import { McpcmdError } from "../../base/errors.ts";
import { withTimeout } from "../../base/waiting.ts";
import { summarize } from "../../registry/server.ts";
import type { Severity } from "../../tools/lint/finding.ts";
import { createCall } from "../call.ts";
import { defineCommand } from "../command.ts";
import { toTarget } from "../connect.ts";
import { connectionFlags, printingFlags } from "../global-flags.ts";
import { printable, type Style, type Terminal } from "../output/terminal.ts";

const SUBJECTS_SHOWN = 8;
const styles: Record<Severity, Style> = { error: "red", warning: "yellow", info: "dim" };

export default defineCommand({
  usage: "<server> [-- command...]",
  description: `Find what hosts and models would trip over in a server.
It checks names, schemas, descriptions, stdout and the answers to bad requests, and calls no tool.`,
  options: { strict: { type: "bool", description: "Fail on a warning too" } },
  examples: ["mcpcmd lint demo --pretty", "mcpcmd lint - --strict -- node server.mjs"],
  globalFlags: [
    ...printingFlags,
    ...connectionFlags.filter((flag) => flag !== "keepAlive" && flag !== "session"),
  ],
  output:
    "{findings: [{rule, severity, subject, message, repair}], context: {tools, bytes, approximateTokens, largest}}. An error makes it PARTIAL_FAILURE.",
  async run({ operands: [operand], commandLine, options: { strict } }, context) {
    const target = toTarget(operand, commandLine, context.environment);
    const { server, report } = await withTimeout(createCall(context), "There was no answer", (call) =>
      lintServer(target, context.app, call),
    );
    context.report.server = summarize(server);
    const view = (terminal: Terminal): string => reportView(terminal, report);
    const count = (wanted: Severity): number =>
      report.findings.filter(({ severity }) => severity === wanted).length;
    if (count("error") === 0 && !(strict && count("warning") > 0)) return { data: report, view };

    if (context.isForPeople) {
      context.report.isBare = true;
      await context.stdout.show(view(context.stdout));
    }
    const message = `Errors: ${count("error")}. Warnings: ${count("warning")}.`;
    throw new McpcmdError("PARTIAL_FAILURE", message, {}, report);
  },
});

/** Findings that differ only in their subject are shown together. */
function reportView(terminal: Terminal, { findings, context }: LintReport): string {
  const groups = Map.groupBy(findings, ({ rule, message }) => `${rule} ${message}`).values();
  const blocks = [...groups].flatMap((group) => {
    const subjects = group.slice(0, SUBJECTS_SHOWN).map(({ subject }) => subject);
    if (group.length > SUBJECTS_SHOWN) subjects.push(`${group.length - SUBJECTS_SHOWN} more`);
    return group
      .slice(0, 1)
      .map(
        ({ severity, rule, message, repair }) =>
          `${terminal.style(styles[severity], severity)} ${terminal.style("bold", subjects.join(", "))} ${terminal.style("dim", `[${rule}]`)}\n  ${printable(`${message} ${repair}`)}`,
      );
  });
  const size = `${counted(context.tools, "tool")} ${context.tools === 1 ? "takes" : "take"} about ${context.approximateTokens} tokens of a model's context.`;
  return [...blocks, size].join("\n");
}
