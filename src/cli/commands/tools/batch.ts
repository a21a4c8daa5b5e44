import { MOST_CONCURRENCY } from "../../../actions/action.ts";
import { runBatch } from "../../../actions/batch.ts";
import { McpcmdError } from "../../../base/errors.ts";
import { asObject, toText } from "../../../base/json.ts";
import { summarize } from "../../../registry/server.ts";
import { createCall } from "../../call.ts";
import { type Context, defineCommand } from "../../command.ts";
import { toTarget } from "../../connect.ts";
import { callFlags } from "../../global-flags.ts";
import { inputLines } from "../../input/lines.ts";
import { stdinIsTerminal } from "../../input/stdin.ts";
import { describeStats } from "../../output/batch-stats.ts";
import { inlineEnvelope, type Report } from "../../output/envelope.ts";
import { describeError } from "../../output/print.ts";
import { printable } from "../../output/terminal.ts";

// Each failure is in its envelope, so stderr need not repeat thousands.
const FAILURES_ON_STDERR = 20;

export default defineCommand({
  usage: "<server> [-- command...]",
  description: `Make many calls over one connection.
Each line of the input is {"tool", "arguments", "id"?}, and is answered as it comes. At concurrency 1, only read-only tools are called after a line has failed. --timeout limits each call.`,
  options: {
    inputFile: { type: "string", placeholder: "PATH", description: "Read the lines from a file, not stdin" },
    concurrency: { type: "int", placeholder: "N", default: 1, description: "How many calls may run at once" },
    keepGoing: { type: "bool", description: "Send every line, also after one has failed" },
    unchecked: { type: "bool", description: "Send the arguments as they are, also to an unlisted tool" },
    stats: { type: "bool", description: "End with the rate and latency percentiles on stderr" },
  },
  examples: [
    `echo '{"tool": "add", "arguments": {"a": 2, "b": 3}}' | mcpcmd tools batch demo`,
    "mcpcmd tools batch files --input-file calls.jsonl --concurrency 8",
  ],
  globalFlags: ["json", "compact", ...callFlags, "header"],
  output: "One envelope a line, in the input's order, with the line's id. The exit is 5 if any line failed.",
  async run(
    {
      operands: [operand],
      commandLine,
      options: { inputFile = "-", concurrency, keepGoing, unchecked, stats },
    },
    context,
  ) {
    if (typeof concurrency !== "number" || concurrency < 1 || concurrency > MOST_CONCURRENCY) {
      throw new McpcmdError("USAGE_ERROR", `--concurrency takes a number from 1 to ${MOST_CONCURRENCY}.`);
    }
    const { environment, stdout } = context;
    const { compact } = context.flags;
    const lines = inputLines(inputFile, environment);
    const call = { ...createCall(context), onProgress: undefined };
    const session = await context.app.connect(toTarget(operand, commandLine, environment), "call", call);
    const server = summarize(session.server);
    if (inputFile === "-" && stdinIsTerminal())
      environment.notice("Type one call a line. Ctrl+D ends the batch.");

    // From here on, stdout holds the lines' envelopes and nothing else.
    context.report.isBare = true;
    let answered = 0;
    let failed = 0;
    const unreported = trackUnreportedLines(context);
    const onSend = (line: number): void => void unreported.add(line);
    for await (const { line, ...answer } of runBatch(session, lines, call, {
      concurrency,
      keepGoing,
      unchecked,
      onSend,
      onTimed: stats ? reportStatsAtEnd(context) : undefined,
    })) {
      const { error } = answer;
      if (error?.details.sent === false) unreported.delete(line);
      const report = { operation: "tools.batch", server, ...answer };
      await stdout.emit(compact ? await compactLine(line, report, context) : inlineEnvelope(report));
      if (!stdout.isClosed) unreported.delete(line);
      answered++;
      if (!error || environment.signal.aborted || ++failed > FAILURES_ON_STDERR || compact) continue;
      environment.notice(`line ${line}: ${printable(error.message)} [${error.code}]`);
    }
    environment.signal.throwIfAborted();
    if (failed > 0) throw new McpcmdError("PARTIAL_FAILURE", `${failed} of ${answered} calls failed.`);
    return undefined;
  },
});

/** Takes each call's latency. The rate counts from the start of the first call to the end of the last. */
function reportStatsAtEnd(context: Context): (ms: number) => void {
  const latencies: number[] = [];
  let startedAt = Number.POSITIVE_INFINITY;
  let endedAt = 0;
  context.onEnd(() => context.environment.notice(describeStats(latencies, endedAt - startedAt)));
  return (ms) => {
    latencies.push(ms);
    endedAt = performance.now();
    startedAt = Math.min(startedAt, endedAt - ms);
  };
}

/** Starts with the line's id, or else its number. */
async function compactLine(
  line: number,
  { id = line, error, data }: Report,
  context: Context,
): Promise<string> {
  const { compactFailure, compactResult } = await import("../../output/compact.ts");
  const text = error
    ? describeError((await compactFailure(error, context)).error, context.stdout)
    : await compactResult(asObject(data), context);
  return `#${toText(id)}${text.includes("\n") ? "\n" : " "}${text}`;
}

/**
 * For the lines that were sent and whose envelope stdout has not taken. Any that are left when the run ends,
 * because the reader stalled or went away, are named on stderr.
 */
function trackUnreportedLines(context: Context): Set<number> {
  const lines = new Set<number>();
  context.onEnd(() => {
    if (lines.size === 0) return;
    const numbers = [...lines].sort((a, b) => a - b).join(", ");
    context.environment.notice(`These lines may have run, and have no envelope: ${numbers}`);
  });
  return lines;
}
