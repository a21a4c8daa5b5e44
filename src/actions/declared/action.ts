import type { Environment } from "../../base/environment.ts";
import { McpcmdError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { isMockMode, isReadOnlyMode } from "../../base/modes.ts";
import { remediation } from "../../base/shell.ts";
import { withTimeout } from "../../base/waiting.ts";
import { requireRealAnswers } from "../../extensions/answer.ts";
import type { DeclaredCommand } from "../../extensions/command-check.ts";
import { optionsOf, unreadOptions, upstreamOf } from "../../extensions/manifest.ts";
import { environmentFor } from "../../extensions/setting-names.ts";
import { toInputSchema } from "../../templates/parameters.ts";
import type { Action, ActionRuntime } from "../action.ts";
import { toolAction } from "../tool.ts";
import { CommandRun, type DeclaredOptions, type DeclaredResult } from "./run.ts";
import { runtimeFor } from "./runtime.ts";

/** A command of an extension as an action. */
export function declaredAction(
  command: DeclaredCommand,
  runtime: ActionRuntime,
): Action<DeclaredResult, DeclaredOptions> {
  const { name, spec, extension } = command;
  const { mcpCall } = spec;
  const upstream = upstreamOf(spec);
  const environment = environmentFor(extension, runtime.environment);
  return {
    name,
    description: spec.description,
    inputSchema: toInputSchema(optionsOf(spec)),

    async isReadOnly(call) {
      const own = runtimeFor(extension, runtime);
      if (spec.pipeline) return (await import("./pipeline.ts")).isPipelineReadOnly(command, own, call);
      // A transform counts as read-only, as it does under `--read-only`.
      if (!mcpCall) return upstream ? upstream.readOnly === true : true;
      const session = await own.connect(mcpCall.backend, "call", call);
      return (await toolAction(session, mcpCall.tool, call, mcpCall)).isReadOnly(call);
    },

    async run(args, call) {
      checkModes(command, call, environment);
      if (!isMockMode(environment)) refuseUnreadOptions(command, args);
      const seconds = (mcpCall ?? upstream)?.timeoutSeconds;
      const timeoutMs = call.timeoutMs ?? (seconds && Math.ceil(seconds * 1000));
      const userCode = await runtime.userCode();
      return withTimeout(
        { ...call, timeoutMs, lockFolder: extension.folder },
        `${name} did not finish`,
        (call) =>
          userCode.use(extension.folder, environment.variables, (thread) =>
            new CommandRun(command, runtime, thread, call).run(args),
          ),
      );
    },
  };
}

/** Silently ignoring a flag such as `--dry-run` would be dangerous. A required flag passes, or the command could never run. */
function refuseUnreadOptions({ name, spec, extension }: DeclaredCommand, args: JsonObject): void {
  const options = optionsOf(spec);
  const unread = unreadOptions(spec, extension.mcpBackends).find(
    (key) => args[key] !== undefined && !options[key]?.required,
  );
  if (unread === undefined) return;
  const message = `Nothing in "${name}" reads ${options[unread]?.flag}, so it would have no effect. Leave it out.`;
  throw new McpcmdError("CONFIG_INVALID", message);
}

function checkModes(
  { name, spec, extension }: DeclaredCommand,
  { record }: DeclaredOptions,
  environment: Environment,
): void {
  if (record) requireRealAnswers(environment);
  if (isMockMode(environment)) return;
  if (record && extension.origin !== "linked") {
    const repair = extension.origin === "path" ? remediation("ext", "add", "--link", extension.folder) : {};
    const message = "--record writes to the manifest, so it needs an extension that was added with --link.";
    throw new McpcmdError("USAGE_ERROR", message, repair);
  }
  // The session applies read-only mode to tools. A program has no annotations, so its manifest decides.
  const upstream = upstreamOf(spec);
  if (upstream && !upstream.readOnly && isReadOnlyMode(environment)) {
    throw new McpcmdError(
      "POLICY_DENIED",
      `${name} runs a program that its manifest does not mark "readOnly".`,
    );
  }
}
