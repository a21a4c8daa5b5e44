import { createApp } from "../app/app.ts";
import { createEnvironment, type Environment, isSwitchedOn } from "../base/environment.ts";
import { exitCodes, McpcmdError, messageOf, systemCodeOf, toMcpcmdError } from "../base/errors.ts";
import { abortReason, sleep } from "../base/waiting.ts";
import type { Context, TeamCli } from "./command.ts";
import { builtinGroups } from "./commands/index.ts";
import { toAppOptions } from "./global-flags.ts";
import { StatusArea } from "./output/progress.ts";
import { standardOutlet } from "./output/standard-streams.ts";
import { Terminal } from "./output/terminal.ts";
import { type ParsedLine, parseLine } from "./parse.ts";

const PRODUCT = "mcpcmd";
// Time for an interrupted command to end a server that is still starting, and to say what became of its call.
const COMMAND_GRACE_MS = 1200;
// The same, with time for that to be printed.
const PRINTING_GRACE_MS = 2000;

/** Runs one command line to its end, and gives the exit code. Under a namespace's name, it is that CLI. */
export async function runCli(args: readonly string[], programName = PRODUCT): Promise<number> {
  const abort = new AbortController();
  const cancel = (reason: McpcmdError): void => abort.abort(reason);
  const stdout = new Terminal(standardOutlet("stdout"), process.env, () =>
    cancel(new McpcmdError("CANCELLED", "Stdout was closed.", { quiet: true })),
  );
  const stderr = new StatusArea(() => new Terminal(standardOutlet("stderr"), process.env));
  let team: TeamCli | undefined;
  const notice = (message: string): void => void stderr.say(team?.rename(message) ?? message);
  const { environment, failure } = environmentOf({ self: [process.execPath], signal: abort.signal, notice });

  if (programName !== PRODUCT)
    team = await (await import("./team/team-cli.ts")).findTeamCli(programName, builtinGroups, environment);
  const sources = { builtins: team?.builtins ?? builtinGroups, team, environment };
  const line = await parseLine(args, sources);
  if (failure) line.run = () => Promise.reject(failure);
  const { flags, kind, isBare } = line;
  const debug = (message: string): void =>
    notice(stderr.terminal.style("dim", `[${performance.now().toFixed(0)} ms] ${message}`));
  const ask: Environment["ask"] = async (question, { isSecret }) => {
    const prompt = await import("./input/prompt.ts");
    return prompt.canPrompt(context)
      ? (isSecret ? prompt.askSecret : prompt.ask)(context, question)
      : undefined;
  };
  const tap = await tapFor(line, environment, stderr);
  const app = createApp(
    { ...environment, ask, tap, debug: flags.verbose ? debug : undefined },
    toAppOptions(flags),
  );
  const isPrettyByDefault = isSwitchedOn(environment.variables.MCPCMD_PRETTY) && stdout.isInteractive;
  const endListeners: (() => void)[] = [];
  const context: Context = {
    app,
    environment: app.environment,
    flags,
    commands: { ...sources, extensionPaths: flags.ext ?? [] },
    stdout,
    stderr,
    isForPeople:
      !flags.json &&
      (kind === "declared" ||
        flags.compact === true ||
        (flags.pretty ?? (team !== undefined || isPrettyByDefault))),
    report: { isBare },
    onEnd: (listener) => void endListeners.push(listener),
    cancel,
  };

  // Only a signal ends the wait for a slow reader: an answer that has arrived is not lost to a timeout.
  const gaveUp = cancelOnSignal(cancel).then(() =>
    sleep(PRINTING_GRACE_MS + (context.report.cleanUpMs ?? 0)),
  );
  const code = await Promise.race([
    runAndPrint(line, context),
    gaveUp.then(() => exitCodes.CANCELLED.builtin),
  ]);
  // Closing makes errors that no one sees, and their stacks take time.
  Error.stackTraceLimit = 0;
  // Whatever is still under way, such as a sibling of a failed step, has no one left to report to.
  abort.abort("The command has ended.");
  for (const listener of endListeners) listener();
  await app.close();
  await Promise.race([stderr.flush(), gaveUp]);
  return code;
}

/** Without a working folder, the line is still parsed, so that it fails in the format that it asks for. */
function environmentOf(given: Partial<Environment>): { environment: Environment; failure?: unknown } {
  try {
    return { environment: createEnvironment(given) };
  } catch (failure) {
    return { environment: createEnvironment({ ...given, cwd: "/" }), failure };
  }
}

/** If the trace cannot be started, the line fails with that in place of running. */
async function tapFor(
  line: ParsedLine,
  environment: Environment,
  stderr: StatusArea,
): Promise<Environment["tap"]> {
  if (line.trace === undefined) return undefined;
  try {
    return (await import("./trace.ts")).startTrace(line.trace, environment, stderr);
  } catch (error) {
    line.run = () => Promise.reject(error);
    return undefined;
  }
}

function cancelOnSignal(cancel: Context["cancel"]): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => resolve(cancel(new McpcmdError("CANCELLED", `Cancelled by ${signal}.`))));
    }
  });
}

async function runAndPrint(line: ParsedLine, context: Context): Promise<number> {
  const { environment, stdout } = context;
  try {
    const outcome = await Promise.race([line.run(context), rejectAfterGrace(context)]);
    if (outcome) await (await import("./output/print.ts")).printOutcome(outcome, line, context);
    const failure = findWriteFailure(stdout);
    if (failure) throw failure;
    return 0;
  } catch (thrown) {
    const error = findWriteFailure(stdout) ?? toMcpcmdError(thrown);
    if (error.code === "INTERNAL_ERROR" && thrown instanceof Error) environment.debug?.(String(thrown.stack));
    await (await import("./output/print.ts")).printFailure(
      context.commands.team?.renameIn(error) ?? error,
      line,
      context,
    );
    return exitCodes[error.code][line.kind];
  }
}

/** Why stdout took no more, unless its reader has merely left, as `head` does. */
function findWriteFailure({ writeError }: Terminal): McpcmdError | undefined {
  if (writeError === undefined || systemCodeOf(writeError) === "EPIPE") return undefined;
  return new McpcmdError("INTERNAL_ERROR", `Cannot write to stdout: ${messageOf(writeError)}`).causedBy(
    writeError,
  );
}

/** Ends the wait for a command that does not heed the signal. */
function rejectAfterGrace({ environment: { signal }, report }: Context): Promise<never> {
  return new Promise((_, reject) => {
    signal.addEventListener("abort", () =>
      sleep(COMMAND_GRACE_MS + (report.cleanUpMs ?? 0)).then(() => reject(abortReason(signal))),
    );
  });
}
