/** The servers that a pipeline defines under `servers`. Each is known everywhere as `FILE.yaml#NAME`. */

import { dirname, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { invalidFile } from "../formats/document.ts";
import { resolveLinks } from "../platform/files.ts";
import { readApprovalsOrWarn } from "./approval-file.ts";
import { approvedBy } from "./approvals.ts";
import { createCandidate, disabledCandidate, type ServerCandidate } from "./candidate.ts";
import type { HostAdapter } from "./host.ts";
import { ownConfig } from "./hosts/mcpcmd.ts";
import { scan } from "./scan.ts";

/** The file's server of this name, if it has one. A stranger may have written the file, so it counts as a project's wherever it is. */
export async function pipelineServers(
  file: string,
  name: string,
  trustProject: boolean | undefined,
  environment: Environment,
): Promise<ServerCandidate[]> {
  const path = resolveLinks(resolve(environment.cwd, file));
  const folder = dirname(path);
  const host: HostAdapter = {
    provider: "pipeline",
    otherFiles: () => [{ provider: "pipeline", scope: "project", path, project: folder, isRequired: true }],
    serverMaps: () => [["servers"]],
    interpret: (entry, context) => ({ ...ownConfig.interpret(entry, context), folder }),
  };
  const { files, definitions } = await scan([host], environment);
  const problems = files.flatMap((each) => each.problems);
  if (problems.length > 0) throw invalidFile(problems);
  const found = definitions.find((each) => each.name === name);
  if (!found) return [];

  const definition = { ...found, id: `${path}#${name}` };
  if (!definition.isEnabled) return [disabledCandidate(definition)];
  const mayRun = trustProject ? () => true : approvedBy(readApprovalsOrWarn(environment));
  return [createCandidate([definition], { label: definition.id, mayRun, usersOwn: [] }, environment)];
}
