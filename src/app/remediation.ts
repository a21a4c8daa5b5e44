import { resolve } from "node:path";
import { loginArguments } from "../auth/failures.ts";
import type { Environment } from "../base/environment.ts";
import type { McpcmdError } from "../base/errors.ts";
import { asArray } from "../base/json.ts";
import { remediation } from "../base/shell.ts";
import { extensionPaths } from "../extensions/catalog.ts";
import type { Registry } from "../registry/registry.ts";
import { isAdHoc, type Server } from "../registry/server.ts";
import { type AppOptions, trustsProject } from "./options.ts";

interface Lookup {
  registry: Registry;
  environment: Environment;
  options: AppOptions;
}

/** Makes an error's repair command find the same server as the call did. */
export async function withExactRemediation(
  error: McpcmdError,
  server: Server,
  lookup: Lookup,
): Promise<McpcmdError> {
  if (!error.details.remediation) return error;
  if (error.code === "AUTH_REQUIRED")
    return withLoginCommand(error, server, asArray(error.details.scopes).map(String), lookup);
  if (error.code !== "TOOL_NOT_FOUND") return error;
  return error.with(remediation("tools", "list", await referenceTo(server, lookup.registry), "--brief"));
}

export async function withLoginCommand(
  error: McpcmdError,
  server: Server,
  scopes: readonly string[],
  { registry, environment, options }: Lookup,
): Promise<McpcmdError> {
  const repeat = (flag: string, paths: readonly string[] = []): string[] =>
    paths.flatMap((path) => [flag, resolve(environment.cwd, path)]);
  return error.with(
    remediation(
      ...loginArguments({ name: await referenceTo(server, registry), url: server.config.url ?? "" }, scopes),
      ...repeat("--config", options.configPaths),
      // Variables are often set for one command only, so they are repeated as flags.
      ...repeat("--ext", extensionPaths(options.extensionPaths ?? [], environment)),
      ...(trustsProject(options, environment) ? ["--trust-project"] : []),
      ...(options.allowHttp ? ["--allow-http"] : []),
    ),
  );
}

/** A server's name, or its ID where the name means another definition first. */
async function referenceTo({ id, name }: Server, registry: Registry): Promise<string> {
  const first = await registry.find(name).catch(() => undefined);
  return first?.id === id || isAdHoc({ id }) ? name : id;
}
