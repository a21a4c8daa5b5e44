import type { App } from "../../app/app.ts";
import { McpcmdError } from "../../base/errors.ts";
import { matchesAnyGlob, matchesGlob } from "../../base/glob.ts";
import { asObject, type JsonObject, toText } from "../../base/json.ts";
import { isReadOnlyMode } from "../../base/modes.ts";
import { withTimeout } from "../../base/waiting.ts";
import type { RequestHandler } from "../../client/connection.ts";
import { prepareArguments } from "../../tools/arguments.ts";
import { isReadOnly, type ListedTool } from "../../tools/tool.ts";
import type { ClientCall } from "../responder.ts";
import type { ActionTool } from "./action-tools.ts";
import { globNames } from "./names.ts";
import { toCall } from "./relay.ts";
import type { Tasks } from "./tasks.ts";
import { isRefusal, type Upstream } from "./upstream.ts";
import { LIST_MS, type Upstreams } from "./upstreams.ts";

export interface ToolOptions {
  actions: readonly ActionTool[];
  /** Globs. With any in `allow`, a tool must match one. `deny` wins. */
  allow?: readonly string[];
  deny?: readonly string[];
}

/** Further rules for a call that names its tool in an argument, where no host has checked it against a schema. */
export interface IndirectCall {
  mustBeReadOnly: boolean;
}

/** All served tools: those of the servers, declared commands and pipelines. What is hidden cannot be called. */
export class Tools {
  readonly #upstreams: Upstreams;
  readonly #tasks: Tasks;
  readonly #app: App;
  readonly #actions: ReadonlyMap<string, ActionTool>;
  readonly #allow: readonly string[];
  readonly #deny: readonly string[];

  constructor({ actions, allow = [], deny = [] }: ToolOptions, upstreams: Upstreams, tasks: Tasks, app: App) {
    this.#upstreams = upstreams;
    this.#tasks = tasks;
    this.#app = app;
    this.#actions = new Map(actions.map((action) => [action.name, action]));
    this.#allow = allow;
    this.#deny = deny;
  }

  async list(): Promise<ListedTool[]> {
    const [listed, actions] = await Promise.all([
      this.#upstreams.listNamed("tools/list"),
      Promise.all([...this.#actions.values()].map((action) => this.#describe(action))),
    ]);
    const tools = listed
      .filter(({ upstream, name }) => this.#permits(upstream, name))
      .map(({ item }) => withObjectSchema(item as ListedTool));
    return [
      ...tools.filter(({ name }) => !this.#actions.has(name)),
      ...actions.flatMap((tool) => tool ?? []),
    ];
  }

  /** A mistyped `allow` glob would only seem to be a server without tools. */
  async reportUnmatchedGlobs(): Promise<void> {
    if (this.#allow.length === 0) return;
    await Promise.all(this.#upstreams.all.map(({ started }) => started));
    // The glob may be for a server that is down, which has a notice of its own.
    if (this.#upstreams.outages.length > 0) return;
    const listed = await this.#upstreams.listNamed("tools/list");
    const names = [
      ...listed.flatMap(({ upstream, name }) => globNames(upstream.label, name)),
      ...[...this.#actions.values()].flatMap(({ name, ownName }) => [name, ownName]),
    ];
    for (const glob of this.#allow) {
      if (!names.some((name) => matchesGlob(glob, name)))
        this.#app.environment.notice(`--allow "${glob}" matches no tool that can be served.`);
    }
  }

  async call(params: JsonObject, call: ClientCall, indirect?: IndirectCall): Promise<JsonObject> {
    const served = toText(params.name);
    const action = this.#actions.get(served);
    if (action) return this.#run(action, params, call, indirect);

    const { upstream, name } = await this.#upstreams.find("tools/list", served);
    if (!this.#permits(upstream, name)) throw denied(served);
    const sent: JsonObject = { ...params, name };
    // A server may take a tool by a name that it does not list, such as an alias, which a glob would miss.
    if (indirect || this.#hasGlobs) {
      const tool = await (await upstream.session(call.signal)).getCallableTool(name, { signal: call.signal });
      if (indirect?.mustBeReadOnly && !isReadOnly(tool)) throw notReadOnly(served);
      if (indirect) sent.arguments = prepareArguments(asObject(params.arguments), tool.inputSchema);
    }
    return this.#tasks.adopt(await upstream.relay("tools/call", sent, call), upstream, call);
  }

  /** The schema of a server's tool, as clients know it. */
  async inputSchemaOf(served: string): Promise<unknown> {
    if (this.#actions.has(served)) return undefined;
    const { upstream, name } = await this.#upstreams.find("tools/list", served);
    const tools = await upstream.knownList("tools/list", LIST_MS);
    return tools.find((tool) => tool.name === name)?.inputSchema;
  }

  async #run(
    action: ActionTool,
    params: JsonObject,
    client: ClientCall,
    indirect?: IndirectCall,
  ): Promise<JsonObject> {
    if (!this.#permitsAny([action.name, action.ownName])) throw denied(action.name);
    const { callers } = this.#upstreams;
    const ask: RequestHandler = (method, params) => callers.ask(method, params);
    const call = { ...toCall(params, { ...client, ask }), timeoutMs: this.#app.options.timeoutMs };
    const mustBeReadOnly = indirect?.mustBeReadOnly || isReadOnlyMode(this.#app.environment);
    if (mustBeReadOnly && !(await action.isReadOnly(call))) throw notReadOnly(action.name);
    return callers.track(client, action.run(asObject(params.arguments), call));
  }

  /** An action as a tool, unless it is hidden. One whose server cannot be asked is taken to write. */
  async #describe(action: ActionTool): Promise<ListedTool | undefined> {
    const { name, ownName, description, inputSchema } = action;
    const { environment } = this.#app;
    if (!this.#permitsAny([name, ownName])) return undefined;
    let readOnlyHint = false;
    try {
      const limits = { signal: environment.signal, timeoutMs: LIST_MS };
      readOnlyHint = await withTimeout(limits, `${name} was not checked`, (call) => action.isReadOnly(call));
    } catch (error) {
      if (isRefusal(error)) return undefined;
    }
    if (!readOnlyHint && isReadOnlyMode(environment)) return undefined;
    return { name, description, inputSchema, annotations: { readOnlyHint } };
  }

  #permits(upstream: Upstream, name: string): boolean {
    return !this.#hasGlobs || this.#permitsAny(globNames(upstream.label, name));
  }

  get #hasGlobs(): boolean {
    return this.#allow.length + this.#deny.length > 0;
  }

  #permitsAny(names: readonly string[]): boolean {
    if (matchesAnyGlob(this.#deny, ...names)) return false;
    return this.#allow.length === 0 || matchesAnyGlob(this.#allow, ...names);
  }
}

/** The SDKs' clients refuse a whole list over one tool whose schema does not say that it is an object's. */
function withObjectSchema(tool: ListedTool): ListedTool {
  const schema = asObject(tool.inputSchema);
  return schema.type === "object" ? tool : { ...tool, inputSchema: { ...schema, type: "object" } };
}

function denied(name: string): McpcmdError {
  return new McpcmdError(
    "POLICY_DENIED",
    `The gateway does not permit the tool "${name}". Nothing was sent.`,
  );
}

function notReadOnly(name: string): McpcmdError {
  return new McpcmdError("POLICY_DENIED", `The tool "${name}" is not marked read-only. Nothing was sent.`);
}
