import { McpcmdError } from "./errors.ts";

/** The longest delay that a timer can hold. */
export const LONGEST_DELAY_MS = 2 ** 31 - 1;

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** As `sleep`, but rejects as soon as the signal is aborted. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, Math.min(ms, LONGEST_DELAY_MS));
  return untilAborted(promise, signal).finally(() => clearTimeout(timer));
}

/** How long to wait before trying again: a quarter of a second at first, and twice as long each time. */
export function backoffMs(attempt: number, mostMs = 30_000): number {
  return Math.min(250 * 2 ** attempt, mostMs);
}

/** Why a signal was aborted: mcpcmd's own reason if it has one, else `CANCELLED`. */
export function abortReason(signal: AbortSignal): McpcmdError {
  return signal.reason instanceof McpcmdError ? signal.reason : new McpcmdError("CANCELLED", "Cancelled.");
}

/** Stops waiting for `work` when the signal is aborted. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(abortReason(signal));
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

/** Waits for `work` to settle either way, for `ms` at most. */
export function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const done = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(done, done);
  });
}

/** Kept on the signal itself, since an entry in a `WeakMap` for each call is costly to collect. */
const DEADLINE = Symbol("deadline");
type TimedSignal = AbortSignal & { [DEADLINE]?: { leftMs: number } };

/** How long it is until a `Deadline` aborts this signal. Infinite if none will. */
export function timeLeftMs(signal: TimedSignal): number {
  return signal[DEADLINE]?.leftMs ?? Number.POSITIVE_INFINITY;
}

/** Has `timeLeftMs` answer for a signal whose deadline is kept elsewhere, as in another process. */
export function noteTimeLeft(signal: TimedSignal, leftMs: number): void {
  signal[DEADLINE] = { leftMs };
}

/** A signal that aborts when its parent does, or with `TIMEOUT` when its time is up. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly signal: TimedSignal = this.#controller.signal;
  readonly #parent: AbortSignal;
  readonly #ms: number;
  readonly #timeoutMessage: string;
  readonly #followParent = (): void => this.abort(abortReason(this.#parent));
  #timer?: ReturnType<typeof setTimeout>;
  #endsAt = Number.POSITIVE_INFINITY;
  #isDisposed = false;

  /** `timeoutMessage` starts the error's message, as in "The server did not answer". `ms` may be infinite. */
  constructor(parent: AbortSignal, ms: number, timeoutMessage: string) {
    this.#parent = parent;
    this.#ms = ms;
    this.#timeoutMessage = timeoutMessage;
    this.signal[DEADLINE] = this;
    if (parent.aborted) this.#followParent();
    parent.addEventListener("abort", this.#followParent);
    this.restart();
  }

  /** One with no time of its own, which ends with its parent or on `abort`. */
  static following(parent: AbortSignal): Deadline {
    return new Deadline(parent, Number.POSITIVE_INFINITY, "");
  }

  get leftMs(): number {
    return Math.min(this.#endsAt - performance.now(), timeLeftMs(this.#parent));
  }

  restart(): void {
    this.pause();
    if (this.#isDisposed || this.#ms === Number.POSITIVE_INFINITY) return;
    this.#endsAt = performance.now() + this.#ms;
    this.#timer = setTimeout(
      () => this.abort(new McpcmdError("TIMEOUT", `${this.#timeoutMessage} within ${this.#ms / 1000} s.`)),
      Math.min(this.#ms, LONGEST_DELAY_MS),
    );
  }

  pause(): void {
    // Node then keeps its list for timers of this length, which it would otherwise make anew for each call.
    clearTimeout(this.#timer?.unref());
    this.#endsAt = Number.POSITIVE_INFINITY;
  }

  abort(reason: McpcmdError): void {
    this.#controller.abort(reason);
  }

  /** Stops the clock for good, as a timer would keep the process running. */
  dispose(): void {
    this.#isDisposed = true;
    this.pause();
    this.#parent.removeEventListener("abort", this.#followParent);
  }
}

/**
 * Applies a call's `timeoutMs`, if it has one, to `work` as a whole. The call that `work` gets has an infinite
 * timeout, so that none of its parts starts a second clock.
 */
export async function withTimeout<Call extends { signal: AbortSignal; timeoutMs?: number }, T>(
  call: Call,
  timeoutMessage: string,
  work: (call: Call) => Promise<T>,
): Promise<T> {
  if (call.timeoutMs === undefined) return work(call);
  const deadline = new Deadline(call.signal, call.timeoutMs, timeoutMessage);
  try {
    return await work({ ...call, signal: deadline.signal, timeoutMs: Number.POSITIVE_INFINITY });
  } finally {
    deadline.dispose();
  }
}

/** A value that is fetched once for all who want it, such as a connection. A failed attempt is not remembered. */
export class SharedValue<T> {
  #attempt?: { result: Promise<T>; signal: AbortSignal; isDone?: boolean };

  /** The attempt that is under way or has succeeded. */
  get current(): Promise<T> | undefined {
    return this.#attempt?.result;
  }

  /** `fetch` must heed `signal`. When the caller who is fetching gives up, the next one that waits takes over. */
  async get(signal: AbortSignal, fetch: () => Promise<T>): Promise<T> {
    const running = this.#attempt;
    if (running?.isDone && !signal.aborted) return running.result;
    if (running) {
      return untilAborted(running.result, signal).catch((error: unknown) => {
        if (signal.aborted || !running.signal.aborted) throw error;
        return this.get(signal, fetch);
      });
    }
    const attempt = { result: fetch(), signal, isDone: false };
    this.#attempt = attempt;
    attempt.result.then(
      () => Object.assign(attempt, { isDone: true }),
      () => this.forget(attempt.result),
    );
    return attempt.result;
  }

  /** The next `get` fetches anew, unless `stale` has been replaced already. */
  forget(stale: Promise<T> | undefined = this.current): void {
    if (this.current === stale) this.#attempt = undefined;
  }
}
