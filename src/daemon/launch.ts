import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { sleep } from "../base/waiting.ts";
import { isPrivateFolder, prepareFolder } from "../platform/files.ts";
import { withLock } from "../platform/process-lock.ts";
import { DAEMON_ARGUMENT } from "../platform/self.ts";
import { type DaemonAddress, socketFolders } from "./address.ts";
import { DaemonClient } from "./daemon-client.ts";

const POLL_MS = 2;

/** Starts the daemon for an address, unless another command gets there first. Rejects with why none can run. */
export async function startDaemon(address: DaemonAddress, environment: Environment): Promise<DaemonClient> {
  const { self } = environment;
  const folder = socketFolders(environment, address.session).find(
    (each) => prepareFolder(each) && isPrivateFolder(each),
  );
  if (!folder || !self) throw new Error("There is no place here for a socket that only you can reach.");
  const path = join(folder, address.socketName);

  return withLock(path, environment, async () => {
    let client = await DaemonClient.connect(path, environment);
    if (client) return client;
    environment.debug?.(`starting the keep-alive process at ${path}`);
    // A daemon that was killed leaves its socket file behind.
    rmSync(path, { force: true });
    // It must hold nothing of this command's: not its terminal, its pipes, its folder or its variables.
    const [command, ...args] = self;
    const daemon = spawn(command, [...args, DAEMON_ARGUMENT, path], {
      cwd: "/",
      env: address.variables,
      stdio: "ignore",
      detached: true,
    });
    daemon.unref();
    await once(daemon, "spawn");
    while (!client) {
      const end = daemon.exitCode ?? daemon.signalCode;
      if (end !== null) throw new Error(`Its process ended (${end}) without listening at ${path}.`);
      await sleep(POLL_MS);
      client = await DaemonClient.connect(path, environment);
    }
    return client;
  });
}
