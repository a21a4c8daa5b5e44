import type { Environment } from "../base/environment.ts";
import { DAEMON_ARGUMENT, DEMO_SERVER_ARGUMENT, REAPER_ARGUMENT } from "../platform/self.ts";

/** Plays the role that a hidden first argument names. Gives `false` if it names none. */
export async function playRole([role, operand]: string[], self: Environment["self"]): Promise<boolean> {
  switch (role) {
    case DEMO_SERVER_ARGUMENT:
      (await import("./demo-server.ts")).serveDemo();
      return true;
    case DAEMON_ARGUMENT: {
      const { runDelegatedCall } = await import("../app/delegated-call.ts");
      await (await import("../daemon/daemon.ts")).runDaemon(String(operand), self, runDelegatedCall);
      return process.exit(0);
    }
    case REAPER_ARGUMENT:
      await (await import("../daemon/reaper.ts")).reap(Bun.stdin.stream());
      return true;
    default:
      return false;
  }
}
