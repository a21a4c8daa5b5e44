import type { App } from "../../app/app.ts";
import { toMcpcmdError } from "../../base/errors.ts";
import { asObject, type JsonObject, toText } from "../../base/json.ts";
import { version } from "../../base/version.ts";
import { waitAtMost } from "../../base/waiting.ts";
import { isModern, lists, rpcCodes, TASKS_EXTENSION } from "../../client/connection.ts";
import { reportTreesToReaper } from "../../daemon/reaper.ts";
import { type ClientCall, describeFailure, type Notify, type Responder, rpcError } from "../responder.ts";
import { Resources } from "./resources.ts";
import type { SearchTools } from "./search-tools.ts";
import { Tasks } from "./tasks.ts";
import { type ToolOptions, Tools } from "./tools.ts";
import { GATEWAY_NAME, type UpstreamOptions } from "./upstream.ts";
import { LIST_MS, Upstreams } from "./upstreams.ts";

/** What a server that joins later may turn out to have. */
const EVERY_CAPABILITY = {
  tools: {},
  prompts: {},
  resources: { subscribe: true },
  completions: {},
  logging: {},
};

export interface GatewayOptions extends ToolOptions {
  servers: readonly UpstreamOptions[];
  /** List four tools with which to find and call the others. */
  search?: boolean;
}

/** Answers clients from any number of servers, declared commands and pipelines. It connects to the servers at once. */
export class Gateway implements Responder {
  onNotification?: Notify;
  readonly #upstreams: Upstreams;
  readonly #resources: Resources;
  readonly #tasks: Tasks;
  readonly #servedTools: Tools | Promise<SearchTools>;

  constructor(options: GatewayOptions, app: App) {
    // A host may kill its servers outright, and then the gateway cannot end its own.
    if (app.environment.self) reportTreesToReaper(app.environment.self);
    const notify: Notify = (method, params) => this.onNotification?.(method, params);
    this.#upstreams = new Upstreams(options.servers, app, notify);
    this.#resources = new Resources(this.#upstreams, notify);
    this.#tasks = new Tasks(this.#upstreams);
    const tools = new Tools(options, this.#upstreams, this.#tasks, app);
    void tools.reportUnmatchedGlobs();
    this.#servedTools = options.search
      ? import("./search-tools.ts").then(({ SearchTools }) => new SearchTools(tools, this.#upstreams, app))
      : tools;
  }

  async introduce(): ReturnType<Responder["introduce"]> {
    const { all, alone, started } = this.#upstreams;
    await started;
    const instructions = all.flatMap(({ prefix, instructions }) => {
      if (!instructions) return [];
      return prefix === undefined
        ? instructions
        : `About ${prefix}, whose tools are named ${prefix}__*:\n${instructions}`;
    });
    return {
      serverInfo: { name: GATEWAY_NAME, version, ...alone?.info?.serverInfo },
      capabilities: this.#capabilities(),
      instructions: [...instructions, ...this.#upstreams.outages].join("\n\n"),
    };
  }

  async respond(method: string, params: JsonObject, call: ClientCall): Promise<JsonObject> {
    switch (method) {
      case "tools/call":
        return this.#callTool(params, call);
      case "tools/list":
        return { tools: await (await this.#servedTools).list() };
      case "prompts/list":
        return { prompts: (await this.#upstreams.listNamed(method)).map(({ item }) => item) };
      case "prompts/get": {
        const { upstream, name } = await this.#upstreams.find("prompts/list", toText(params.name));
        return upstream.relay(method, { ...params, name }, call);
      }
      case "resources/list":
      case "resources/templates/list":
        return { [lists[method].key]: await this.#resources.list(method) };
      case "resources/read":
        return this.#resources.read(params, call);
      case "completion/complete":
        return this.#complete(params, call);
      case "logging/setLevel":
        return this.#askForLogs(call);
      case "tasks/list":
        return { tasks: await this.#tasks.list(call) };
      case "tasks/get":
      case "tasks/result":
      case "tasks/update":
      case "tasks/cancel":
        return this.#tasks.relay(method, params, call);
      default:
        throw rpcError(rpcCodes.methodNotFound, "Method not found");
    }
  }

  async inputSchemaOf(tool: string): Promise<unknown> {
    if (!(this.#servedTools instanceof Tools)) return undefined;
    // An unknown name is the call's to report.
    return this.#servedTools.inputSchemaOf(tool).catch(() => undefined);
  }

  watch(uri: string, signal: AbortSignal): Promise<void> {
    return this.#resources.watch(uri, signal);
  }

  /** A failure is a result, because hosts show those to the model. Only a protocol error stays one. */
  async #callTool(params: JsonObject, call: ClientCall): Promise<JsonObject> {
    try {
      return await (await this.#servedTools).call(params, call);
    } catch (thrown) {
      const error = toMcpcmdError(thrown);
      if (error.details.rpc && !error.details.step) throw error;
      return { content: [{ type: "text", text: describeFailure(error) }], isError: true };
    }
  }

  async #complete(params: JsonObject, call: ClientCall): Promise<JsonObject> {
    const ref = asObject(params.ref);
    const found =
      ref.type === "ref/prompt"
        ? await this.#upstreams.find("prompts/list", toText(ref.name))
        : await this.#resources.locate(toText(ref.uri));
    if (!found || found.upstream.info?.capabilities.completions === undefined)
      return { completion: { values: [] } };
    const { upstream, ...own } = found;
    return upstream.relay("completion/complete", { ...params, ref: { ...ref, ...own } }, call);
  }

  /** An older server has one level for all clients, so it sends everything and each client's level filters that. */
  async #askForLogs(call: ClientCall): Promise<JsonObject> {
    const logging = this.#upstreams.all.filter(({ info }) => info?.capabilities.logging && !isModern(info));
    await waitAtMost(
      LIST_MS,
      Promise.allSettled(logging.map((each) => each.relay("logging/setLevel", { level: "debug" }, call))),
    );
    return {};
  }

  #capabilities(): JsonObject {
    const { all, alone } = this.#upstreams;
    const offered: JsonObject = alone?.info?.capabilities ?? EVERY_CAPABILITY;
    const { completions, logging, prompts, resources, experimental } = offered;
    const extensions: JsonObject = Object.assign({}, ...all.map(({ info }) => info?.capabilities.extensions));
    const hasTasks = all.some(({ info }) => info?.capabilities.tasks && !isModern(info));
    // Any list can change, since its server may be restarted.
    return {
      tools: { listChanged: true },
      prompts: prompts && { listChanged: true },
      resources: resources && { ...asObject(resources), listChanged: true },
      completions,
      logging,
      experimental,
      ...(hasTasks && { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } }),
      ...(TASKS_EXTENSION in extensions && { extensions: { [TASKS_EXTENSION]: {} } }),
    };
  }
}
