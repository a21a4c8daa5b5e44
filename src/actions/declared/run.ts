import { resolve } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { asObject, isObject, type JsonObject, toText } from "../../base/json.ts";
import { isMockMode } from "../../base/modes.ts";
import { type Answer, toAnswer } from "../../extensions/answer.ts";
import type { DeclaredCommand } from "../../extensions/command-check.ts";
import { requireValuesInText } from "../../extensions/launch.ts";
import {
  backendInputOf,
  hasBackend,
  namesReadBy,
  optionsOf,
  settingsIn,
  templatesOf,
  upstreamOf,
} from "../../extensions/manifest.ts";
import type { McpCall } from "../../extensions/manifest-schema.ts";
import { environmentFor } from "../../extensions/setting-names.ts";
import { Settings } from "../../extensions/settings.ts";
import { DOLLAR } from "../../formats/template.ts";
import type { UserCodeThread } from "../../runners/user-code.ts";
import { bindArguments } from "../../templates/parameters.ts";
import { Scope } from "../../templates/scope.ts";
import { parseStructure } from "../../tools/results.ts";
import type { MediaFolder } from "../../tools/save-media.ts";
import type { Action, ActionRuntime, Call } from "../action.ts";
import type { PipelineOptions } from "../pipeline/run-context.ts";
import { RunSecrets } from "../run-secrets.ts";
import { toolAction } from "../tool.ts";
import { type Presentation, plainTextOf, present, tableIn } from "./presentation.ts";
import { runtimeFor } from "./runtime.ts";
import { toolArguments } from "./tool-arguments.ts";

export interface DeclaredOptions {
  /** For a command whose backend is a pipeline. */
  pipeline?: PipelineOptions;
  /** Takes the media of the answer, which then has their paths. */
  media?: MediaFolder;
  /** Save the backend's answer as a mock in the manifest. */
  record?: boolean;
  /** Gives the tool's arguments as JSON, in place of those that the options make. */
  readArguments?: (tool: Action, call: Call) => Promise<JsonObject>;
}

export interface DeclaredResult {
  /** For programs: the answer, or what `render.data` makes of it. */
  data: unknown;
  /** For people. */
  present(): Presentation;
  /** The headers and rows of its only table, if it has one. */
  table(): string[][] | undefined;
  /** For a pipe: the backend's own text, unless the command makes something else of it. */
  plainText(): string | undefined;
}

/** One run of a declared command: options, `computed`, `preTransform`, backend and `transform`, in that order. */
export class CommandRun {
  readonly #command: DeclaredCommand;
  readonly #runtime: ActionRuntime;
  readonly #thread: UserCodeThread;
  readonly #call: Call & DeclaredOptions;
  readonly #settings: Settings;
  readonly #secrets: RunSecrets;
  /** What the extension's own templates and programs get. */
  readonly #environment: Environment;

  constructor(
    command: DeclaredCommand,
    runtime: ActionRuntime,
    thread: UserCodeThread,
    call: Call & DeclaredOptions,
  ) {
    this.#command = command;
    this.#thread = thread;
    this.#call = call;
    this.#settings = new Settings(command.extension, runtime.environment);
    this.#environment = environmentFor(command.extension, runtime.environment);
    this.#secrets = new RunSecrets(this.#environment.variables);
    this.#runtime = this.#secrets.watch(runtime);
  }

  async run(args: JsonObject): Promise<DeclaredResult> {
    const { redactor } = this.#settings;
    // A template or a transform can pass any variable on.
    redactor.add({ inherited: [this.#environment.variables] });
    this.#secrets.add(redactor);
    try {
      return await this.#runParts(args);
    } catch (error) {
      throw this.#secrets.error(redactor.error(toMcpcmdError(error)));
    }
  }

  async #runParts(args: JsonObject): Promise<DeclaredResult> {
    const { spec } = this.#command;
    const { transform, render = {} } = spec;
    // Starting the thread takes about as long as a call does, so the two overlap.
    if (transform) this.#thread.start();
    const { values: options, given } = bindArguments(optionsOf(spec), args);
    this.#secrets.addValues(options);
    const scope = await this.#prepareScope(options, given);

    const answering = this.#answer(options, scope);
    let answer = await (this.#call.media?.saveOutcome(answering) ?? answering);
    if (transform && hasBackend(spec)) {
      const raw = answer;
      const structured = await this.#transform(transform, withUpstream(scope, raw)).catch(
        (error: unknown) => {
          throw toMcpcmdError(error).withData(raw);
        },
      );
      if (structured !== undefined) answer = { ...raw, structured };
    }
    const finalScope = withUpstream(scope, answer);
    return {
      data:
        render.data === undefined
          ? { ...answer, structured: finalScope.lookUp("upstream.structured") }
          : (finalScope.fill(render.data) ?? null),
      present: () => present(spec, answer, finalScope),
      table: () => tableIn(spec, answer, finalScope),
      plainText: () => plainTextOf(spec, answer, this.#environment.notice),
    };
  }

  async #prepareScope(options: JsonObject, given: ReadonlySet<string>): Promise<Scope> {
    const { spec, extension } = this.#command;
    const environment = this.#environment;
    const keys = settingsIn(templatesOf(spec));
    // A transform can read any setting.
    if (spec.preTransform || spec.transform)
      keys.push(...Object.keys(extension.config ?? {}), ...this.#settings.storedKeys());
    const config = await this.#settings.values(keys, { offline: isMockMode(environment) });
    const scope = new Scope(
      DOLLAR,
      { ...options, config, extensionDir: extension.folder },
      { variables: environment.variables, given },
    );
    for (const [name, template] of Object.entries(spec.computed ?? {})) scope.set(name, scope.fill(template));
    if (!spec.preTransform) return scope;

    const added = (await this.#transform(spec.preTransform, scope)) ?? {};
    if (isObject(added)) return scope.with(added);
    const path = resolve(extension.folder, spec.preTransform);
    throw new McpcmdError("STEP_FAILED", `${path} must return an object of values to add to the scope.`);
  }

  async #answer(options: JsonObject, scope: Scope): Promise<Answer> {
    const { document, name } = this.#command;
    if (isMockMode(this.#runtime.environment)) {
      const { MockList } = await import("../../extensions/mocks.ts");
      return new MockList(document, name).answer(options);
    }
    if (!this.#call.record) return this.#askBackend(scope);
    const answer = await this.#askBackend(scope).catch(async (thrown: unknown) => {
      const error = toMcpcmdError(thrown);
      if (error.code === "TOOL_ERROR") await this.#record(options, error.data as Answer, true);
      throw error;
    });
    await this.#record(options, answer);
    return answer;
  }

  async #askBackend(scope: Scope): Promise<Answer> {
    const { spec, extension } = this.#command;
    const state = { scope, settings: this.#settings };
    const upstream = upstreamOf(spec);
    const read = namesReadBy(backendInputOf(spec), spec);
    const computed = Object.entries(spec.computed ?? {}).filter(([name]) => read.has(name));
    requireValuesInText([spec.mcpCall?.args, computed], state);
    const runtime = runtimeFor(extension, this.#runtime, state);
    if (spec.mcpCall) return this.#callTool(spec.mcpCall, scope, runtime);
    if (upstream)
      return (await import("./upstream.ts")).runUpstream(this.#command, upstream, state, runtime, this.#call);
    if (spec.pipeline)
      return (await import("./pipeline.ts")).runPipeline(this.#command, state, runtime, this.#call);
    const result = await this.#transform(spec.transform ?? "", scope);
    return { response: toText(result), structured: typeof result === "string" ? undefined : result };
  }

  async #callTool(
    { backend, tool, unchecked }: McpCall,
    scope: Scope,
    runtime: ActionRuntime,
  ): Promise<Answer> {
    const args = toolArguments(this.#command.spec, scope);
    const session = await runtime.connect(backend, "call", this.#call);
    try {
      const { readArguments } = this.#call;
      session.redactor.add({ secrets: this.#settings.redactor.sources.secrets });
      const action = await toolAction(session, tool, this.#call, { unchecked, convertText: !readArguments });
      return toAnswer(
        await action.run({ ...args, ...(await readArguments?.(action, this.#call)) }, this.#call),
      );
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      throw error.code === "TOOL_ERROR" ? error.withData(toAnswer(asObject(error.data))) : error;
    }
  }

  #transform(file: string, scope: Scope): Promise<unknown> {
    const path = resolve(this.#command.extension.folder, file);
    this.#runtime.environment.debug?.(`running ${path}`);
    return this.#thread.run(path, scope.toLayers(), this.#call.signal);
  }

  async #record(options: JsonObject, answer: Answer, isError?: true): Promise<void> {
    const { document, name } = this.#command;
    try {
      const { createMock, describeRecording, recordMocks } = await import("../../extensions/mocks.ts");
      const mock = createMock(options, answer, this.#secrets.toRedactor());
      const hasReplaced = await recordMocks(document.path, name, [{ ...mock, isError }], this.#environment);
      this.#environment.notice(describeRecording(document.path, 1, hasReplaced));
    } catch (error) {
      throw toMcpcmdError(error).withData(answer);
    }
  }
}

function withUpstream(scope: Scope, { response, structured, content }: Answer): Scope {
  return scope.with({
    upstream: {
      stdout: response,
      structured: structured === undefined ? parseStructure(response) : structured,
      content,
    },
  });
}
