/** The requests that were sent in one session, which may still be answered after it has expired. */
export class SessionUsage {
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #served = Promise.withResolvers<true>();

  track<T>(request: Promise<T>): Promise<T> {
    this.#underWay.add(request);
    const forget = (): boolean => this.#underWay.delete(request);
    request.then(() => {
      this.#served.resolve(true);
      forget();
    }, forget);
    return request;
  }

  /** Resolves when the requests that are under way now have ended. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#underWay);
  }

  /** Whether any request has had a result, or one that is under way will. */
  hasServed(): Promise<boolean> {
    return Promise.race([this.#served.promise, this.settled().then(() => false)]);
  }
}
