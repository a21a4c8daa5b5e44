import type { Environment } from "../base/environment.ts";
import { McpcmdError } from "../base/errors.ts";
import { isMockMode, isReadOnlyMode, refuseInMockMode } from "../base/modes.ts";
import type { Redactor } from "../base/redaction/redactor.ts";
import type { Server } from "../registry/server.ts";
import type { LockFile } from "../tools/lock/lock-file.ts";
import { isReadOnly, type ListedTool } from "../tools/tool.ts";

/** Beside lists and reads, the methods that change nothing by themselves. */
const HARMLESS_METHODS = new Set([
  "ping",
  "server/discover",
  "completion/complete",
  "logging/setLevel",
  "resources/subscribe",
  "resources/unsubscribe",
  "tasks/result",
  "tasks/update",
]);

export interface GuardOptions {
  /** Refuse tools without `readOnlyHint: true`. `MCPCMD_READ_ONLY` does the same, whatever this says. */
  readOnly?: boolean;
  /** Refuse tools that differ from `mcpcmd.lock`. */
  locked?: boolean;
  /** Refuse the tools for which this is true. */
  deniesTool?: (server: Server, tool: string) => boolean;
}

/** The rules that decide, from a server's list of tools, whether a call may be sent. */
export class Guards {
  readonly #server: Server;
  readonly #redactor: Redactor;
  readonly #environment: Environment;
  readonly #options: GuardOptions;
  readonly #isMock: boolean;
  readonly #locks = new Map<string | undefined, Promise<LockFile>>();

  constructor(server: Server, redactor: Redactor, environment: Environment, options: GuardOptions) {
    this.#server = server;
    this.#redactor = redactor;
    this.#environment = environment;
    this.#isMock = isMockMode(environment);
    this.#options = { ...options, readOnly: options.readOnly || isReadOnlyMode(environment) };
  }

  /** Whether any rule applies. If so, only a tool in the server's current list can be called. */
  get areActive(): boolean {
    return Boolean(this.#options.readOnly || this.#options.locked || this.#server.checkCall);
  }

  /** `what` is the live call that would follow. The mode is read once, as reading a variable is slow under Node. */
  refuseInMockMode(what: string): void {
    if (this.#isMock) refuseInMockMode(this.#environment, what);
  }

  /** For any request but a tool call. Cancelling a task changes something, and so may a server's own method. */
  checkMethod(method: string): void {
    if (/\/(?:list|get|read)$/.test(method) || HARMLESS_METHODS.has(method)) return;
    this.refuseInMockMode(`send ${method}`);
    if (!this.#options.readOnly) return;
    const refusal =
      method === "tasks/cancel" ? "no task is cancelled" : `${method} is not sent, as it may write`;
    throw new McpcmdError("POLICY_DENIED", `Read-only mode is on, so ${refusal}.`);
  }

  /** `listed` is every tool of this name: none, one or, from a faulty server, several. */
  async check(name: string, listed: readonly ListedTool[], lockFolder?: string): Promise<void> {
    const server = this.#server;
    if (this.#options.deniesTool?.(server, name))
      throw new McpcmdError(
        "POLICY_DENIED",
        `The tool "${name}" of ${server.name} is denied. Nothing was sent.`,
      );
    server.checkCall?.(name, listed.length > 0 && listed.every(isReadOnly));
    if (this.#options.locked) {
      const lock = this.#locks.getOrInsertComputed(lockFolder, async () =>
        (await import("../tools/lock/lock-file.ts")).LockFile.read(this.#environment, lockFolder),
      );
      (await lock).requireUnchanged(name, { server, redactor: this.#redactor, tools: listed });
    }
    if (this.#options.readOnly && !listed.every(isReadOnly)) {
      const message = `Read-only mode is on, and ${server.name} does not mark the tool "${name}" as read-only. Nothing was sent.`;
      throw new McpcmdError("POLICY_DENIED", message);
    }
  }
}
