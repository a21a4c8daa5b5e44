import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { type JsonObject, toText } from "../../base/json.ts";
import { isReadOnlyMode } from "../../base/modes.ts";
import { REDACTED } from "../../base/redaction/redact.ts";
import { Deadline, withTimeout } from "../../base/waiting.ts";
import type { Session } from "../../client/session.ts";
import { MOCK } from "../../runners/provider-store.ts";
import { askProvider } from "../../runners/providers.ts";
import { findOutputProblem } from "../../tools/output-schema.ts";
import { selectResult, textOf } from "../../tools/results.ts";
import { isIdempotent, isReadOnly } from "../../tools/tool.ts";
import type { Call } from "../action.ts";
import type { Write } from "./journal/journal.ts";
import { type RequestStep, requestTemplate, type Step, type StepOf } from "./pipeline.ts";
import type { RunContext, StepRun } from "./run-context.ts";
import { modelTextOf, programResult, promptResult, toolResult } from "./step-results.ts";
import { checkAhead, requireWholeValues } from "./write-checks.ts";

/** `begin` notes that a write is about to be sent. */
type Attempt = StepRun & { begin(write: Write): void };

export function timeoutMsOf({ timeout }: Step): number | undefined {
  return timeout && Math.ceil(timeout * 1000);
}

/** Does what a step's type says, once. */
export class StepExecutor {
  readonly #context: RunContext;
  /** A step may rely on what an earlier one left in the server, so a dead session is replaced only after a step has failed on it. */
  readonly #sessions = new Map<string, Promise<Session>>();
  #checkedAhead?: Promise<void>;
  #codeUnderWay = 0;

  constructor(context: RunContext) {
    this.#context = context;
  }

  async execute(step: RequestStep | StepOf<"code">, run: StepRun): Promise<unknown> {
    const { runtime, options, secrets } = this.#context;
    const { journal, key } = run;
    if (step.type === "code") return journal.once(key, (begin) => this.#runCode(step, { ...run, begin }));

    // The answer is noted before it is read, so that a call whose result is of no use is not made again.
    const answer = await journal.once(key, (begin) => this.#answer(step, { ...run, begin }));
    if (step.type === "prompt") return promptResult(textOf(answer), options.provider ?? step.provider);
    if (step.type === "program") return programResult(textOf(answer));
    const { media } = options;
    const saved = media ? await journal.once(`${key}/saved`, async () => media.save(answer)) : answer;
    try {
      const redact = (text: string): string => secrets.data(text);
      const selected = selectResult(saved, step.result_mode ?? "auto", runtime.environment.notice, redact);
      return toolResult(saved, selected);
    } catch (error) {
      throw toMcpcmdError(error).with({ needsEdit: true });
    }
  }

  async #answer(step: RequestStep, attempt: Attempt): Promise<JsonObject> {
    const { options, journal, mocks, secrets } = this.#context;
    const request = attempt.scope.fillStrictly(requestTemplate(step), modelTextOf) as JsonObject;
    if (journal.isRedacted && toText(request).includes(REDACTED)) {
      const message = "It needs a secret that was kept out of the journal, so it cannot be resumed.";
      throw new McpcmdError("CONFIG_UNRESOLVED", message, { isMistake: true });
    }
    const isOffline = step.type === "prompt" && (options.provider ?? step.provider) === MOCK;
    if (!mocks || isOffline) return this.#ask(step, request, attempt);
    if (!options.record) return mocks.answer(step, request);

    const answer = await this.#ask(step, request, attempt).catch((thrown: unknown) => {
      const { code, data } = toMcpcmdError(thrown);
      if (code === "TOOL_ERROR") mocks.record(step, request, data as JsonObject, secrets.toRedactor());
      throw thrown;
    });
    mocks.record(step, request, answer, secrets.toRedactor());
    return answer;
  }

  async #ask(step: RequestStep, request: JsonObject, attempt: Attempt): Promise<JsonObject> {
    const { runtime, options } = this.#context;
    const { environment, defer } = runtime;
    const call = limited(step, attempt.call);
    switch (step.type) {
      case "mcp":
        return this.#withSession(step, attempt.call, (session) =>
          this.#callTool(step, request, session, attempt),
        );
      case "resource":
        return this.#withSession(step, attempt.call, (session) =>
          session.readResource(toText(request.uri), call),
        );
      case "program":
        return this.#runProgram(step, request, attempt);
      case "prompt": {
        const provider = options.provider ?? step.provider;
        const text = await withTimeout(call, `Provider ${provider} did not answer`, ({ signal }) =>
          askProvider(provider, toText(request.prompt), { signal, environment, defer }),
        );
        return { content: [{ type: "text", text }] };
      }
    }
  }

  async #callTool(
    step: StepOf<"mcp">,
    args: JsonObject,
    session: Session,
    attempt: Attempt,
  ): Promise<JsonObject> {
    const call = { ...limited(step, attempt.call), unchecked: step.unchecked, convertText: true };
    const tool = await session.getCallableTool(step.tool, call);
    if (!isReadOnly(tool)) await this.#beginWrite(step, attempt, isIdempotent(tool));
    const result = await session.callTool(step.tool, args, call);
    const problem = this.#context.options.onExpectationMet && (await findOutputProblem(tool, result));
    if (!problem) return result;
    const message = `The result of ${step.tool} breaks its output schema: ${problem}`;
    throw session.redactor.error(new McpcmdError("MCP_PROTOCOL_ERROR", message, { isMistake: true }, result));
  }

  async #runProgram(step: StepOf<"program">, request: JsonObject, attempt: Attempt): Promise<JsonObject> {
    const { runtime, secrets } = this.#context;
    const { createStepLaunch, runStepProgram } = await import("./program-step.ts");
    const launch = createStepLaunch(step, request, runtime.environment);
    secrets.addValues(launch.env);
    if (!step.read_only && isReadOnlyMode(runtime.environment))
      throw new McpcmdError("POLICY_DENIED", `The step runs ${launch.command}, and is not marked read_only.`);
    if (!step.read_only) await this.#beginWrite(step, attempt, false);
    return runLocally(step, launch.command, attempt.call, (signal) =>
      runStepProgram(launch, toText(request.input), signal, runtime),
    );
  }

  async #runCode(step: StepOf<"code">, { scope, call, label, begin }: Attempt): Promise<unknown> {
    const { thread } = this.#context;
    const args = scope.fillStrictly(step.arguments ?? {}) as JsonObject;
    // Most code only computes, far faster than a disk syncs. So after a power cut, a resume asks before it runs any.
    if (!step.read_only) begin({ label, isIdempotent: false });
    this.#codeUnderWay++;
    try {
      const result = await runLocally(step, step.path, call, (signal, restartClock) =>
        thread.run(step.path, scope.with(args).toLayers(), signal, restartClock),
      );
      return result ?? null;
    } finally {
      if (--this.#codeUnderWay === 0) thread.endAbandonedCalls();
    }
  }

  async #beginWrite(step: RequestStep, attempt: Attempt, isIdempotent: boolean): Promise<void> {
    const { scope, call, label, outermost, givenBy, begin } = attempt;
    requireWholeValues(requestTemplate(step), scope, this.#context.isPipeEmpty);
    for (const [templates, filledBy] of givenBy) requireWholeValues(templates, filledBy, false);
    if (outermost) {
      this.#checkedAhead ??= checkAhead(this.#context, outermost, (step) => this.#session(step, call), call);
      await this.#checkedAhead;
    }
    begin({ label, isIdempotent });
    // If a power cut lost that entry, a resume would repeat the write.
    await attempt.journal.store?.sync();
  }

  async #withSession(
    step: StepOf<"mcp" | "resource">,
    call: Call,
    work: (session: Session) => Promise<JsonObject>,
  ): Promise<JsonObject> {
    const session = await this.#session(step, call);
    return work(session).catch((error: unknown) => {
      if (session.failure) this.#sessions.delete(step.serverReference);
      throw error;
    });
  }

  #session({ serverReference, type }: StepOf<"mcp" | "resource">, call: Call): Promise<Session> {
    const { runtime, journal } = this.#context;
    return this.#sessions.getOrInsertComputed(serverReference, async () => {
      try {
        const session = await runtime.connect(serverReference, type === "mcp" ? "call" : "read", call);
        journal.store?.hideSecretsOf(session.redactor);
        return session;
      } catch (error) {
        this.#sessions.delete(serverReference);
        throw error;
      }
    });
  }
}

/** The call with the shorter of its own timeout and the step's. */
function limited(step: Step, call: Call): Call {
  const ms = timeoutMsOf(step);
  return ms === undefined ? call : { ...call, timeoutMs: Math.min(ms, call.timeoutMs ?? ms) };
}

/** Runs a program or code. One that is cut short may have done its work. */
async function runLocally<T>(
  step: StepOf<"program" | "code">,
  name: string,
  call: Call,
  work: (signal: AbortSignal, restartClock: () => void) => Promise<T>,
): Promise<T> {
  const { timeoutMs = Number.POSITIVE_INFINITY } = limited(step, call);
  const deadline = new Deadline(call.signal, timeoutMs, `${name} did not finish`);
  try {
    return await work(deadline.signal, () => deadline.restart());
  } catch (error) {
    throw deadline.signal.aborted && !step.read_only
      ? toMcpcmdError(error).with({ outcome: "unknown" })
      : error;
  } finally {
    deadline.dispose();
  }
}
