import { toMcpcmdError } from "../../base/errors.ts";
import { asObject, type JsonObject } from "../../base/json.ts";
import { waitAtMost } from "../../base/waiting.ts";
import { type ClientResponse, RELATED_TASK } from "../../client/connection.ts";
import { declineRequest } from "../../client/exchange.ts";
import type { ClientCall } from "../responder.ts";
import { TaskOwners } from "./task-owners.ts";

/** How long a question waits for the other clients' calls to end. */
const SETTLE_MS = 10_000;
/** A server may go on with a call that was cancelled or has timed out. For this long, it is assumed able to ask. */
const ABANDONED_MS = 120_000;

/** Where a call goes. A declared command or a pipeline may use any server, so it names none. */
interface Destination {
  server?: object;
  /** Such a call, as `tasks/result`, is sent only what names a task. */
  isAboutTask?: boolean;
}

/**
 * The calls under way. An older server does not say which call a question belongs to. But that call cannot end
 * without the answer, so once the calls that remain are all one client's, the question is that client's.
 */
export class Callers {
  readonly tasks = new TaskOwners();
  readonly #calls = new Map<ClientCall, Destination>();
  readonly #endListeners = new Set<() => void>();
  readonly #notice: (message: string) => void;

  constructor(notice: (message: string) => void) {
    this.#notice = notice;
  }

  /** Counts the call as under way until its work ends. */
  async track<Result>(
    call: ClientCall,
    work: Promise<Result>,
    destination: Destination = {},
  ): Promise<Result> {
    this.#calls.set(call, destination);
    try {
      const result = await work;
      this.#remove(call);
      return result;
    } catch (error) {
      const isAbandoned = call.signal.aborted || toMcpcmdError(error).code === "TIMEOUT";
      if (isAbandoned) setTimeout(() => this.#remove(call), ABANDONED_MS).unref();
      else this.#remove(call);
      throw error;
    }
  }

  /** Passes a server's notification to its only caller, if there is one. Says whether it belongs to a call or task. */
  notify(method: string, params: JsonObject, server: object): boolean {
    const taskId = taskIdIn(params);
    // With keep-alive, it may be the task of another gateway's client.
    if (taskId !== undefined && !this.tasks.ownerOf(taskId)) return true;
    const calls = this.#candidates(params, server).filter(({ signal }) => !signal.aborted);
    latestOfOneClient(calls)?.notify(method, params);
    return calls.length > 0 || taskId !== undefined;
  }

  /** Without `server`, the question may be from any. */
  async ask(method: string, params: JsonObject, server?: object): Promise<ClientResponse> {
    const candidates = this.#candidates(params, server);
    const remaining = (): ClientCall[] => candidates.filter((call) => this.#calls.has(call));

    const { promise: settled, resolve } = Promise.withResolvers<void>();
    const check = (): void => {
      if (remaining().length === 0 || latestOfOneClient(remaining())) resolve();
    };
    this.#endListeners.add(check);
    check();
    await waitAtMost(SETTLE_MS, settled);
    this.#endListeners.delete(check);

    const caller = latestOfOneClient(remaining());
    if (!caller)
      this.#notice("A server's question was cancelled, because it may be meant for another client.");
    return caller && !caller.signal.aborted ? caller.ask(method, params) : declineRequest(method);
  }

  #remove(call: ClientCall): void {
    this.#calls.delete(call);
    for (const listener of this.#endListeners) listener();
  }

  /** The calls that a server's message may belong to. A task that the gateway follows by itself has no client here. */
  #candidates(params: JsonObject, server: object | undefined): ClientCall[] {
    const owner = this.tasks.ownerOf(taskIdIn(params));
    return [...this.#calls].flatMap(([call, { server: used, isAboutTask }]) => {
      if (server && used && used !== server) return [];
      return (owner ? call.client === owner : !isAboutTask) ? [call] : [];
    });
  }
}

function taskIdIn(params: JsonObject): unknown {
  return params.taskId ?? asObject(asObject(params._meta)[RELATED_TASK]).taskId;
}

function latestOfOneClient(calls: readonly ClientCall[]): ClientCall | undefined {
  if (calls.some(({ client }) => client !== calls[0]?.client)) return undefined;
  return calls.findLast(({ signal }) => !signal.aborted) ?? calls[0];
}
