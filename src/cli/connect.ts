import type { Call } from "../actions/action.ts";
import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { withTimeout } from "../base/waiting.ts";
import type { Session } from "../client/session.ts";
import { commandServer } from "../registry/ad-hoc.ts";
import type { Purpose } from "../registry/failover.ts";
import { type Server, summarize } from "../registry/server.ts";
import { createCall } from "./call.ts";
import type { Context, Invocation, Outcome } from "./command.ts";

/** What a `<server>` operand stands for: itself, or for `-` the command after `--`. */
export function toTarget(
  operand: string,
  commandLine: readonly string[],
  environment: Environment,
): string | Server {
  const [command, ...args] = commandLine;
  if (operand === "-" && command) return commandServer([command, ...args], environment);
  if (operand !== "-" && command === undefined) return operand;
  const message =
    'The server "-" and a command after "--" go together, as in: mcpcmd tools list - -- node server.mjs';
  throw new McpcmdError("USAGE_ERROR", message);
}

/** What several `<server>` operands stand for. The command after `--` belongs to the `-` among them. */
export function toTargets(
  operands: readonly string[],
  commandLine: readonly string[],
  environment: Environment,
): (string | Server)[] {
  // This refuses a command that no operand stands for.
  if (!operands.includes("-")) toTarget("", commandLine, environment);
  return operands.map((operand) => toTarget(operand, operand === "-" ? commandLine : [], environment));
}

/** `--timeout` limits the whole of `use`. */
export function withCall<T>(context: Context, use: (call: Call) => Promise<T>): Promise<T> {
  return withTimeout(createCall(context), "There was no answer", use);
}

/** Runs a command on the server that its first operand names. */
export function withSession(
  { operands: [operand], commandLine }: Pick<Invocation, "operands" | "commandLine">,
  purpose: Purpose,
  context: Context,
  use: (session: Session, call: Call) => Promise<Outcome | undefined>,
  prefersKeepAlive = false,
): Promise<Outcome | undefined> {
  const target = toTarget(operand, commandLine, context.environment);
  return withCall(context, async (call) => {
    const session = await context.app.connect(target, purpose, { ...call, prefersKeepAlive });
    context.report.server = summarize(session.server);
    return use(session, call);
  });
}

/** As `withSession`, for a command about a task, which may end with the server's process or session. */
export const withKeptSession: typeof withSession = (invocation, purpose, context, use) =>
  withSession(invocation, purpose, context, use, true);
