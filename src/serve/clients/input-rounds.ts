import { asObject, type JsonObject } from "../../base/json.ts";
import { type ClientResponse, rpcCodes } from "../../client/connection.ts";
import { type ClientCall, rpcError } from "../responder.ts";

const STATE_PREFIX = "mcpcmd:";
const ANSWER_MS = 10 * 60_000;

type Work = (call: ClientCall) => Promise<JsonObject>;

interface Question {
  method: string;
  params: JsonObject;
  answer(response: ClientResponse): void;
}

/**
 * A modern client takes no requests. It is asked in an `input_required` result, and answers by repeating its own
 * request. The call that asks is held here meanwhile, so that the repeat resumes it and nothing runs twice.
 */
export class InputRounds {
  readonly #held = new Map<string, { call: ResumableCall; expiry: Timer }>();

  async run(
    { requestState, inputResponses }: JsonObject,
    round: ClientCall,
    work: Work,
  ): Promise<JsonObject> {
    const isRepeat = typeof requestState === "string" && requestState.startsWith(STATE_PREFIX);
    const call = isRepeat ? this.#release(requestState) : new ResumableCall(round, work);
    const outcome = await call.resume(round, asObject(inputResponses));
    if ("result" in outcome) return outcome.result;

    const state = STATE_PREFIX + crypto.randomUUID();
    this.#held.set(state, { call, expiry: setTimeout(() => this.#release(state).cancel(), ANSWER_MS) });
    return { resultType: "input_required", inputRequests: outcome.inputRequests, requestState: state };
  }

  #release(state: string): ResumableCall {
    const held = this.#held.get(state);
    if (!held) throw rpcError(rpcCodes.invalidParams, "The requestState is unknown or has expired.");
    this.#held.delete(state);
    clearTimeout(held.expiry);
    return held.call;
  }
}

class ResumableCall {
  readonly #controller = new AbortController();
  readonly #questions = new Map<string, Question>();
  readonly #result: Promise<JsonObject>;
  readonly cancel = (): void => this.#controller.abort();
  #round: ClientCall;
  #questionCount = 0;
  #onQuestion?: () => void;

  constructor(round: ClientCall, work: Work) {
    this.#round = round;
    this.#result = work({
      ...round,
      signal: this.#controller.signal,
      notify: (method, params) => this.#round.notify(method, params),
      ask: (method, params) =>
        new Promise((answer) => {
          this.#questions.set(`input${++this.#questionCount}`, { method, params, answer });
          this.#onQuestion?.();
        }),
    });
  }

  /** Hands over the answers, and waits for the result or for further questions. */
  async resume(
    round: ClientCall,
    responses: JsonObject,
  ): Promise<{ result: JsonObject } | { inputRequests: JsonObject }> {
    this.#round = round;
    for (const [key, response] of Object.entries(responses)) {
      this.#questions.get(key)?.answer({ result: asObject(response) });
      this.#questions.delete(key);
    }
    round.signal.addEventListener("abort", this.cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#onQuestion = () => resolve({ inputRequests: this.#inputRequests() });
        if (this.#questions.size > 0) this.#onQuestion();
        this.#result.then((result) => resolve({ result }), reject);
      });
    } finally {
      round.signal.removeEventListener("abort", this.cancel);
    }
  }

  #inputRequests(): JsonObject {
    return Object.fromEntries(
      [...this.#questions].map(([key, { method, params }]) => [key, { method, params }]),
    );
  }
}
