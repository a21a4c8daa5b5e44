import { resolve } from "node:path";
import { type Environment, readVariable, type Variables } from "../base/environment.ts";
import { limits } from "../base/limits.ts";
import { readText } from "../platform/files.ts";
import { type Endpoint, isSafeVariable, resolveEndpoint, safeVariables } from "./endpoint.ts";
import type { Definition } from "./host.ts";
import { normalizeDefinition } from "./normalize.ts";
import { type ExpandField, type ReadPlaceholder, readPlaceholder } from "./variables.ts";

/** A value of `env` or `headers` that names an unset variable, which its host would go on without. */
interface Omission {
  field: "env" | "headers";
  key: string;
  message: string;
}

/** `~` for the home folder: at the start of a word, or of a flag's value. */
const TILDE = /(?<=^|^--?[\w-]+=)~(?=$|[\\/])/;
/** In the arguments of these, `~` is a home on another system. */
const REMOTE_SHELL = /(?:^|[\\/])(?:ssh|wsl)(?:\.exe)?$/i;

/** Reads the variables and files that a definition names. The caller has checked that it may run. */
export async function resolveDefinition(
  label: string,
  definition: Definition,
  surroundings: Environment,
): Promise<Endpoint> {
  const { syntax, envFile, helperShell, inherit = safeVariables } = definition;
  const folder = definition.startFolder ?? definition.folder;
  const hostVariables = variablesOf(definition);
  const hasInputs = normalizeDefinition(definition).placeholders.some((each) => "input" in each);
  const answers = hasInputs ? await (await import("./inputs.ts")).readInputs(definition, surroundings) : {};
  const variables = { ...hostVariables, ...answers };
  const environment = { ...surroundings, variables };
  const config = {
    ...definition.config,
    env: { ...definition.config.env },
    headers: { ...definition.config.headers },
  };

  // A value that is kept out of the file may be a secret, wherever in an argument or URL it ends up.
  const configured: [name: string, value: string][] = [];
  const readAndNote: ReadPlaceholder = (placeholder) => {
    const value = readPlaceholder(placeholder, environment);
    if (placeholder.kind !== "variable") configured.push(["secret", value]);
    else if (readVariable(placeholder.name, environment) && !isSafeVariable(placeholder.name))
      configured.push([placeholder.name, value]);
    return value;
  };
  const expand: ExpandField = (text, field) => {
    const isPath = field === "command" || field === "cwd" || field === "envFile";
    const filled = syntax(text, isPath ? (each) => readPlaceholder(each, environment) : readAndNote, field);
    const isLocalWord =
      isPath || field === "env" || (field === "args" && !REMOTE_SHELL.test(config.command ?? ""));
    return isLocalWord ? filled.replace(TILDE, () => environment.home) : filled;
  };
  const fromFile =
    envFile && config.command
      ? await readEnvFile(resolve(folder, expand(envFile, "envFile")), environment)
      : {};
  const inherited = config.command ? { ...inherit(hostVariables), ...fromFile } : {};
  for (const { field, key, message } of findOmissions(definition, environment)) {
    delete config[field][key];
    // The user's own variable of that name may be another account's.
    delete inherited[key];
    environment.notice(`Server ${label}: ${message}`);
  }
  const endpoint = resolveEndpoint(label, config, { expand, folder, inherited, helperShell }, environment);
  for (const [name, value = ""] of Object.entries(fromFile)) configured.push([name, value]);
  endpoint.redactor.add({ configured });
  return endpoint;
}

export function variablesOf({ variables, moreVariables }: Definition): Variables {
  return { ...variables, ...moreVariables };
}

export function findOmissions({ config, syntax }: Definition, environment: Environment): Omission[] {
  const omissions: Omission[] = [];
  for (const field of ["env", "headers"] as const) {
    for (const [key, text] of Object.entries(config[field] ?? {})) {
      const noteIfUnset: ReadPlaceholder = (each) => {
        const isOptional = each.kind === "variable" && each.whenUnset === "" && each.fallback === undefined;
        if (isOptional && readVariable(each.name, environment) === undefined)
          omissions.push({ field, key, message: `${field}.${key} is left out, as ${each.name} is not set.` });
        return "";
      };
      syntax(text, noteIfUnset, field);
    }
  }
  return omissions;
}

async function readEnvFile(path: string, { beforeRead }: Environment): Promise<Variables> {
  beforeRead?.(path);
  const { parseEnv } = await import("node:util");
  return parseEnv(readText(path, limits.configBytes, "CONFIG_UNRESOLVED"));
}
