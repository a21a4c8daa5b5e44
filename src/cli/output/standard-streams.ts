import { fstatSync, statSync } from "node:fs";
import { tryOrUndefined } from "../../base/errors.ts";
import type { Outlet } from "./terminal.ts";

/** Stdout or stderr. Node's streams take a seventh of a short run to load, so only a terminal gets one. */
export function standardOutlet(name: "stdout" | "stderr"): Outlet {
  if (mayBeTerminal(name === "stdout" ? 1 : 2) && process[name].isTTY) {
    // Unheard, the error of a terminal that has hung up would end the process before its servers.
    const screen = process[name].on("error", () => {});
    return { screen, write: (text) => new Promise((resolve) => screen.write(text, () => resolve())) };
  }
  let opened: ReturnType<typeof Bun.stdout.writer> | undefined;
  const open = (): NonNullable<typeof opened> => {
    opened ??= Bun[name].writer();
    return opened;
  };
  // Opening it can wait until the command waits for its server.
  setTimeout(open).unref();
  return {
    async write(text) {
      const writer = open();
      await Promise.all([writer.write(text), writer.flush()]);
    },
  };
}

function mayBeTerminal(descriptor: number): boolean {
  // It fails under Wine, for a file that Linux opened.
  const stats = tryOrUndefined(() => fstatSync(descriptor));
  if (!stats?.isCharacterDevice()) return false;
  return (
    process.platform === "win32" || stats.rdev !== statSync("/dev/null", { throwIfNoEntry: false })?.rdev
  );
}
