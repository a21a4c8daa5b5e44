import type { Variables } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { type CodeReply, type CodeRequest, type CodeStart, THREAD_SOURCE } from "./thread-source.ts";

export interface Thread {
  postMessage(request: CodeRequest): void;
  terminate(): void;
}

interface ThreadListener {
  onReply(reply: CodeReply | CodeStart): void;
  /** An error outside any call, as in a timer, has ended the thread. */
  onError(message: string): void;
}

const WEB_MESSAGING = `
const { parentPort: self } = process.getBuiltinModule("node:worker_threads");
const postMessage = (reply) => self.postMessage(reply);`;

/** Node ends a thread after an uncaught error by calling `process.exit`, which users' code is denied. */
const RESTORE_EXIT = `
const { exit } = process;
process.on("uncaughtExceptionMonitor", () => {
  if (process.listenerCount("uncaughtException") === 0) process.exit = exit;
});`;

/** Starts the thread for users' files, with these variables as its `process.env`. */
export function startThread(variables: Variables, { onReply, onError }: ThreadListener): Thread {
  const env = variables as Record<string, string>;
  // Node has no web workers, and Deno's share the process's variables. Bun's start sooner than this kind.
  if (!globalThis.Bun) {
    const { Worker } = process.getBuiltinModule("node:worker_threads");
    // In a block, these names hide no global from users' files.
    return new Worker(`{${WEB_MESSAGING}${RESTORE_EXIT}${THREAD_SOURCE}}`, { eval: true, env })
      .on("message", onReply)
      .on("error", (error) => onError(messageOf(error)));
  }
  // With this first line, Bun neither transpiles the text nor keeps a copy of it in the home folder.
  const source = new Blob(["// @bun", THREAD_SOURCE], { type: "text/javascript" });
  const thread = new Worker(URL.createObjectURL(source), { type: "module", env });
  thread.onmessage = ({ data }) => onReply(data);
  thread.onerror = (event) => {
    event.preventDefault();
    onError(event.message);
  };
  return thread;
}
