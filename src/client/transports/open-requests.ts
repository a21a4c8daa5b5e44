import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import type { McpcmdError } from "../../base/errors.ts";
import { asObject } from "../../base/json.ts";
import { CANCELLED, failedResponse, getRequestId } from "./messages.ts";
import { UnreadableAnswers } from "./unreadable-answers.ts";

/** The requests that a stdio server has not answered, to tell which of them an answer without an ID is about. */
export class OpenRequests {
  readonly #ids = new Set<RequestId>();
  /** Whether the server may still reject a message that is not a request. */
  #hasSentOther = false;
  readonly #unreadable: UnreadableAnswers;

  /** `deliver` takes the responses that stand for unreadable ones. */
  constructor(deliver: (response: JSONRPCMessage) => void) {
    this.#unreadable = new UnreadableAnswers((id, error) => deliver(failedResponse(id, error)));
  }

  get size(): number {
    return this.#ids.size;
  }

  /** The open request, if there is nothing else that the server could be answering. */
  get onlyId(): RequestId | undefined {
    return this.#ids.size === 1 && !this.#hasSentOther ? this.#ids.values().next().value : undefined;
  }

  noteSent(message: JSONRPCMessage): void {
    const { method, params } = asObject(message);
    // A probe that is still open by then will not be answered, and nor will a subscription or a cancelled request.
    if (method === "initialize") {
      this.#ids.clear();
      this.#hasSentOther = false;
    }
    if (method === CANCELLED) this.#cancel(asObject(params).requestId as RequestId);
    const id = getRequestId(message);
    if (id === undefined) this.#hasSentOther = true;
    else if (method !== "subscriptions/listen") this.#ids.add(id);
  }

  noteAnswered(id: RequestId): void {
    this.#ids.delete(id);
    this.#hasSentOther = false;
    this.#unreadable.noteAnswered(id);
  }

  noteUnreadable(error: McpcmdError): void {
    this.#unreadable.add(error, this.#ids);
  }

  #cancel(id: RequestId): void {
    this.#ids.delete(id);
    this.#unreadable.noteGivenUp(id);
  }
}
