import { limits } from "../../base/limits.ts";
import type { ClientCall } from "../responder.ts";

type Client = ClientCall["client"];

/**
 * Which older client was given which task. A task's `ttl` does not say when to forget it, since servers restart
 * that clock. So a client's latest tasks are kept for as long as it stays.
 */
export class TaskOwners {
  /** Each client's task IDs, the oldest first. */
  readonly #tasks = new Map<Client, Set<unknown>>();

  add(taskId: unknown, owner: Client): void {
    for (const [client, ids] of this.#tasks) {
      // A server that was restarted may use an ID again.
      ids.delete(taskId);
      if (!client.isConnected) this.#tasks.delete(client);
    }
    const ids = this.#tasks.getOrInsert(owner, new Set()).add(taskId);
    if (ids.size > limits.servedTasks.max) ids.delete(ids.values().next().value);
  }

  ownerOf(taskId: unknown): Client | undefined {
    return taskId === undefined ? undefined : this.#tasks.entries().find(([, ids]) => ids.has(taskId))?.[0];
  }

  tasksOf(client: Client): unknown[] {
    return [...(this.#tasks.get(client) ?? [])];
  }
}
