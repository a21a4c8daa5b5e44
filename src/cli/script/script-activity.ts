import { LONGEST_DELAY_MS } from "../../base/waiting.ts";
import type { Session } from "../../client/session.ts";

/** What a script has under way in the library, so that it ends neither too early nor with a server left. */
export class ScriptActivity {
  readonly #calls = new Set<Promise<unknown>>();
  readonly #sessions = new Set<Session>();
  readonly #callSites = new WeakMap<object, Error>();
  /** Servers do not keep the process running, so this does while a call is under way. */
  readonly #timer = setInterval(() => {}, LONGEST_DELAY_MS).unref();

  /** Follows a call that the script has just made. */
  async follow<T>(call: Promise<T>): Promise<T> {
    // An error that comes from a server has no frame of the script's in its own stack.
    const site = new Error();
    this.#calls.add(call);
    this.#timer.ref();
    try {
      return await call;
    } catch (error) {
      if (error instanceof Error) this.#callSites.set(error, site);
      throw error;
    } finally {
      this.#calls.delete(call);
      if (this.#calls.size === 0) this.#timer.unref();
    }
  }

  /** Follows the opening of a session, and then each of its requests. */
  followSession<S extends Session>(opening: Promise<S>): Promise<S> {
    return this.follow(opening.then((session) => this.#adopt(session)));
  }

  /** Follows each later call of this object's asynchronous methods. */
  followMethods<T extends object>(target: T): T {
    const members = Object.getOwnPropertyDescriptors(Object.getPrototypeOf(target));
    for (const [name, { value: method }] of Object.entries(members)) {
      if (name === "constructor" || typeof method !== "function") continue;
      Reflect.set(target, name, (...args: unknown[]) => {
        const result: unknown = method.apply(target, args);
        return result instanceof Promise ? this.follow(result) : result;
      });
    }
    return target;
  }

  /** The stack of the call that failed with this error. */
  stackOf(error: unknown): string | undefined {
    return error instanceof Error ? this.#callSites.get(error)?.stack : undefined;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#calls);
    await Promise.allSettled([...this.#sessions].map((session) => session.close()));
  }

  #adopt<S extends Session>(session: S): S {
    if (this.#sessions.has(session)) return session;
    this.#sessions.add(session);
    return this.followMethods(session);
  }
}
