import type { Variables } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { isExactNumber, parseJson, plainNumber } from "../base/json.ts";
import { untilAborted } from "../base/waiting.ts";
import { fileUrlOf } from "../platform/files.ts";
import { startThread, type Thread } from "./start-thread.ts";
import type { CodeReply, CodeRequest, PackedValue } from "./thread-source.ts";

const MOST_IDLE_THREADS = 8;

/** The values that a user's function gets, by name. They come in layers, so that a call pays only for what is new. */
export interface CodeScope {
  /** The same map for every call of a run. */
  outer: ReadonlyMap<string, unknown>;
  /** The names that have been set in `outer` since it was made, in order. */
  assigned: readonly string[];
  inner: ReadonlyMap<string, unknown>;
}

/** Lends threads to runs of commands and pipelines. Starting one takes milliseconds, so each is used again. */
export class UserCodePool {
  readonly #idle = new Map<string, UserCodeThread[]>();
  readonly #busy = new Set<UserCodeThread>();

  /** Code of one `owner`, such as an extension, never shares a thread with another's. */
  async use<T>(
    owner: string,
    variables: Variables,
    work: (thread: UserCodeThread) => Promise<T>,
  ): Promise<T> {
    const idle = this.#idle.getOrInsert(owner, []);
    const thread = idle.pop() ?? new UserCodeThread(variables);
    this.#busy.add(thread);
    try {
      return await work(thread);
    } finally {
      this.#busy.delete(thread);
      // Code that was given up on may be in an endless loop.
      if (thread.isRunning || idle.length === MOST_IDLE_THREADS) thread.close();
      else idle.push(thread);
    }
  }

  close(): void {
    for (const thread of [...this.#busy, ...[...this.#idle.values()].flat()]) thread.close();
  }
}

/**
 * Runs users' `.mjs` files on a thread, which starts with the first of them. Code that never yields then holds
 * up no signal, no timeout and no server's end.
 */
export class UserCodeThread {
  #worker?: Thread;
  /** The scope that the thread holds, so that a loop over a large value sends it once. */
  readonly #held = new Map<string, unknown>();
  #last?: CodeScope & { assignments: number };
  #nextId = 0;
  readonly #waiting = new Map<number, (reply: CodeReply) => void>();
  /** The calls that wait for their turn, each with its `onQueueMoved`. */
  readonly #queued = new Map<number, () => void>();
  readonly #variables: Variables;

  /** `variables` are the files' `process.env`. */
  constructor(variables: Variables) {
    this.#variables = variables;
  }

  get isRunning(): boolean {
    return this.#waiting.size > 0;
  }

  /**
   * Calls the file's default export with a copy of the scope. Any failure names the file. While the call waits for
   * the thread, `onQueueMoved` runs for each call that starts, the last being this one.
   */
  async run(
    path: string,
    scope: CodeScope,
    signal: AbortSignal,
    onQueueMoved?: () => void,
  ): Promise<unknown> {
    const id = this.#nextId++;
    if (this.isRunning && onQueueMoved) this.#queued.set(id, onQueueMoved);
    const reply = await untilAborted(this.#ask(id, path, scope), signal).finally(() =>
      this.#queued.delete(id),
    );
    switch (reply.failedTo) {
      case "load":
        throw new McpcmdError("CONFIG_INVALID", `Cannot load ${path}: ${reply.message}`);
      case "run":
        throw new McpcmdError("STEP_FAILED", `${path} failed: ${reply.message}`);
      default:
        return reply.json && parseJson(reply.json, `The result of ${path}`);
    }
  }

  /** Ends code that was given up on, which may be in an endless loop. The next call gets a new thread. */
  endAbandonedCalls(): void {
    if (!this.isRunning) return;
    this.close();
    this.#waiting.clear();
  }

  /** Loads no file yet. Bun runs CommonJS as it reads it, and a call may still write a file that the code imports. */
  start(): Thread {
    this.#worker ??= this.#spawn();
    return this.#worker;
  }

  close(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#held.clear();
    this.#last = undefined;
  }

  #ask(id: number, path: string, scope: CodeScope): Promise<CodeReply> {
    const request: CodeRequest = {
      id,
      isQueued: this.#queued.has(id),
      url: fileUrlOf(path),
      ...this.#takeChanges(scope),
    };
    this.start().postMessage(request);
    return new Promise((resolve) => this.#waiting.set(request.id, resolve));
  }

  #spawn(): Thread {
    return startThread(this.#variables, {
      onReply: (reply) => ("started" in reply ? this.#moveQueue(reply.started) : this.#deliver(reply)),
      onError: (message) => {
        this.close();
        for (const id of this.#waiting.keys()) this.#deliver({ id, failedTo: "run", message });
      },
    });
  }

  #takeChanges(scope: CodeScope): Pick<CodeRequest, "changed" | "dropped"> {
    const { outer, assigned, inner } = scope;
    const last = this.#last;
    const mayDiffer =
      last?.outer === outer
        ? [...last.inner.keys(), ...assigned.slice(last.assignments)]
        : [...this.#held.keys(), ...outer.keys()];
    this.#last = { ...scope, assignments: assigned.length };
    const changed: CodeRequest["changed"] = [];
    const dropped: string[] = [];
    for (const name of [...mayDiffer, ...inner.keys()]) {
      const value = (inner.has(name) ? inner : outer).get(name);
      if (value === this.#held.get(name)) continue;
      if (value === undefined) {
        this.#held.delete(name);
        dropped.push(name);
      } else {
        this.#held.set(name, value);
        changed.push([name, pack(value)]);
      }
    }
    return { changed, dropped };
  }

  #moveQueue(startedId: number): void {
    for (const onQueueMoved of this.#queued.values()) onQueueMoved();
    this.#queued.delete(startedId);
  }

  #deliver(reply: CodeReply): void {
    this.#waiting.get(reply.id)?.(reply);
    this.#waiting.delete(reply.id);
  }
}

/** A number that was kept only for its spelling, such as a YAML file's `0.50`, becomes a plain one. */
function pack(value: unknown): PackedValue {
  let isExact = false;
  const json = JSON.stringify(value, (_, item: unknown) => {
    const plain = plainNumber(item);
    isExact ||= isExactNumber(plain);
    return plain;
  });
  return { json, isExact };
}
