import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import type { McpcmdError } from "../../base/errors.ts";
import { asObject } from "../../base/json.ts";
import { failedResponse, getRequestId } from "./messages.ts";

/** The requests that a stdio server has not answered, to tell which of them an answer without an ID is about. */
export class OpenRequests {
  readonly #ids = new Set<RequestId>();
  /** Whether the server may still reject a message that is not a request. */
  #hasSentOther = false;
  /** The answers that could not be read, and the requests that were open when they came. */
  readonly #unreadable: McpcmdError[] = [];
  readonly #candidates = new Set<RequestId>();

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
    if (method === "notifications/cancelled") this.#cancel(asObject(params).requestId as RequestId);
    const id = getRequestId(message);
    if (id === undefined) this.#hasSentOther = true;
    else if (method !== "subscriptions/listen") this.#ids.add(id);
  }

  noteAnswered(id: RequestId): void {
    this.#ids.delete(id);
    this.#candidates.delete(id);
    this.#hasSentOther = false;
  }

  noteUnreadable(error: McpcmdError): void {
    this.#unreadable.push(error);
    for (const id of this.#ids) this.#candidates.add(id);
  }

  /** Once the other requests have their answers, the unreadable ones must belong to those that are left. */
  takeFailures(): JSONRPCMessage[] {
    if (this.#unreadable.length === 0 || this.#candidates.size > this.#unreadable.length) return [];
    const ids = [...this.#candidates];
    this.#candidates.clear();
    return this.#unreadable.splice(0).flatMap((error, index) => {
      const id = ids[index];
      return id === undefined ? [] : [failedResponse(id, error)];
    });
  }

  #cancel(id: RequestId): void {
    this.#ids.delete(id);
    // An unreadable answer may have been this request's, and must not be put down to another.
    if (this.#candidates.delete(id)) this.#unreadable.shift();
  }
}
