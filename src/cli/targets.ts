import type { Environment } from "../base/environment.ts";
import type { Server } from "../registry/server.ts";
import { toTarget } from "./connect.ts";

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
