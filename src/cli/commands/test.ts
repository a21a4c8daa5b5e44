import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pipelinesAt } from "../../actions/pipeline/locate.ts";
import { runTest, type TestReport } from "../../actions/pipeline/test-run.ts";
import { createApp } from "../../app/app.ts";
import { McpcmdError } from "../../base/errors.ts";
import { asObject } from "../../base/json.ts";
import { abortReason } from "../../base/waiting.ts";
import { fileError } from "../../platform/files.ts";
import { createCall } from "../call.ts";
import { type Context, defineCommand } from "../command.ts";
import { callFlags } from "../global-flags.ts";
import { junitReport } from "../output/junit.ts";
import { printable, type Terminal } from "../output/terminal.ts";
import { allowTimeForFinally, providerOption } from "./run-shared.ts";

export default defineCommand({
  kind: "declared",
  usage: "<pipeline> [pipeline...]",
  description: `Run pipelines as tests, and check each step's "expect".
A folder stands for the YAML files in and below it. Every file runs, with servers of its own. A result that breaks its tool's output schema fails too.`,
  options: {
    junit: { type: "string", placeholder: "FILE", description: "Write a JUnit report" },
    provider: providerOption,
  },
  examples: ["mcpcmd test tests", "mcpcmd test tests/*.yaml --junit report.xml --trust-project"],
  globalFlags: ["json", "compact", "maxInline", ...callFlags, "mock", { tolerated: "pretty" }],
  output: "A line for each file or, with --json, an envelope whose data is {tests}.",

  async run({ operands, options: { junit, provider } }, context) {
    const { environment, app, stdout } = context;
    // A report that cannot be written should cost no call, and an old one must not pass for this run's.
    if (junit !== undefined) writeReport(junit, "", context);
    allowTimeForFinally(context);
    const tests: TestReport[] = [];
    for (const file of operands.flatMap((operand) => pipelinesAt(operand, environment))) {
      if (environment.signal.aborted) break;
      const own = createApp(environment, app.options);
      const report = await runTest(file, own, { ...createCall(context), provider }).finally(() =>
        own.close(),
      );
      tests.push(report);
      context.stderr.clear();
      if (context.isForPeople) await stdout.show(reportView(stdout, report));
    }
    if (junit !== undefined) writeReport(junit, junitReport(tests), context);
    if (environment.signal.aborted) throw abortReason(environment.signal);

    const passed = tests.filter(({ status }) => status === "passed").length;
    const summary = `${passed} of ${tests.length} passed.`;
    if (passed === tests.length) return { data: { tests }, view: () => summary };
    const code = tests.some(({ status }) => status === "invalid") ? "CONFIG_INVALID" : "STEP_FAILED";
    throw new McpcmdError(code, summary, {}, { tests });
  },
});

function reportView(terminal: Terminal, { file, error }: TestReport): string {
  if (!error) return `${terminal.style("green", "✓")} ${printable(file)}`;
  const { path, line } = asObject(error.details.source);
  const repair = error.details.remediation ? `\nTry: ${error.details.remediation.command}` : "";
  const place = path && !error.message.includes(`${path}:${line}:`) ? `${path}:${line}: ` : "";
  const details = printable(`${place}${error.message} [${error.code}]${repair}`).replace(/^/gm, "  ");
  return `${terminal.style("red", "✗")} ${printable(file)}\n${details}`;
}

function writeReport(name: string, text: string, { environment }: Context): void {
  const path = resolve(environment.cwd, name);
  // `--junit tests/*.yaml` is a forgotten value, and would empty the first test.
  if (/\.ya?ml$/i.test(name))
    throw new McpcmdError("USAGE_ERROR", `--junit takes a file for the report, not ${name}.`);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw fileError("USAGE_ERROR", `write ${path}`, error);
  }
}
