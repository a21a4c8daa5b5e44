// Hidden first arguments, with which the executable starts itself in another role.
export const DEMO_SERVER_ARGUMENT = "--serve-demo";
export const DAEMON_ARGUMENT = "--serve-keep-alive";
export const REAPER_ARGUMENT = "--reap-servers";

/** The command line with which the running Node, Bun or Deno runs a file of the library. */
export function commandFor(path: string): [string, ...string[]] {
  const { devNull } = process.getBuiltinModule("node:os");
  if (process.versions.bun) return [process.execPath, "--no-env-file", `--config=${devNull}`, path];
  if (process.versions.deno) return [process.execPath, "run", "--allow-all", "--no-lock", path];
  return [process.execPath, path];
}
