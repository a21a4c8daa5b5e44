import { createApp } from "../../app/app.ts";
import { toText } from "../../base/json.ts";
import { type Option, readOptions } from "../../formats/options.ts";
import { optionsByFlag, slotsOf, splitArgv } from "../argv.ts";
import type { Context } from "../command.ts";
import { globalFlags, honouredFlags, toAppOptions } from "../global-flags.ts";
import { allGroups, childrenOf, type FoundCommand, lookUp, specialized } from "../lookup.ts";
import { argumentNames, type Completion, serverNames, toolNames } from "./names.ts";
import { scripts } from "./scripts.ts";

/** What the last of these words, which may be empty, could become. Only a prompt needs its server. */
export async function candidatesFor(words: readonly string[], context: Context): Promise<Completion[]> {
  // The shell has not expanded these words yet.
  const before = words.slice(0, -1).map((word) => word.replace(/^~(?=\/)/, () => context.environment.home));
  const current = words.at(-1) ?? "";
  if (before.includes("--")) return [];
  const candidates = await candidatesAfter(before, current, context);
  return candidates.filter(({ word }) => word.startsWith(current));
}

async function candidatesAfter(
  before: readonly string[],
  current: string,
  outer: Context,
): Promise<Completion[]> {
  const { flags: given, positionals } = splitArgv(before, globalFlags);
  // The line that is being completed has its own --config and --ext.
  const typed = readOptions({ config: globalFlags.config, ext: globalFlags.ext }, given);
  const app = createApp(outer.environment, toAppOptions(typed));
  const context = { ...outer, app, commands: { ...outer.commands, extensionPaths: typed.ext ?? [] } };
  const general = await lookUp(positionals, context.commands);
  if (general.error) throw general.error;
  const found = { ...general, command: specialized(general, positionals, context.environment) };
  const own = found.command?.options ?? {};
  const flags = optionsByFlag(found.command ? honouredFlags(found.command) : globalFlags, own);

  const awaitingValue = flags.get(before.at(-1) ?? "");
  if (awaitingValue && awaitingValue.type !== "bool") return valuesOf(awaitingValue, context);
  const [, flag] = /^(--[^=]+)=/.exec(current) ?? [];
  if (flag)
    return (await valuesOf(flags.get(flag), context)).map(({ word }) => ({ word: `${flag}=${word}` }));

  const takesNoOperands = found.command && !found.command.usage;
  if (current.startsWith("-") || takesNoOperands)
    return [...flags].map(([word, { description }]) => ({ word, description }));
  if (!found.command) return commandsIn(found, context);
  return operandsOf(
    found,
    splitArgv(before, globalFlags, own).positionals.slice(found.path.length),
    current,
    context,
  );
}

async function valuesOf(option: Option | undefined, context: Context): Promise<Completion[]> {
  if (option?.placeholder === "SERVER") return serverNames("", context);
  return (option?.choices ?? []).map((choice) => ({ word: toText(choice) }));
}

async function commandsIn({ group, command, error }: FoundCommand, context: Context): Promise<Completion[]> {
  if (command || error) return [];
  const children = group ? childrenOf(group) : await allGroups(context.commands);
  // Built-in commands at the top have a summary, which saves loading them.
  const isSummarized = !group && !context.commands.team;
  return Promise.all(
    [...children].map(async ([word, child]) => ({
      word,
      description:
        "command" in child && !isSummarized ? (await child.command()).default.description : child.summary,
    })),
  );
}

/** Goes by what the command's usage calls the next operand. */
async function operandsOf(
  { path, command }: FoundCommand,
  given: string[],
  current: string,
  context: Context,
): Promise<Completion[]> {
  if (command?.operands)
    return valuesOf(
      command.operands[given.length] ?? command.operands.findLast(({ type }) => type === "list"),
      context,
    );
  if (path.join(" ") === "prompts get" && given.length > 0)
    return (await import("./prompts.ts")).promptOperands(given, current, context);
  const slots = slotsOf(command?.usage ?? "");
  const slot = slots[given.length] ?? slots.slice(-1).find((last) => last.includes("..."));
  const [server = "", tool = ""] = given;
  switch (slot?.replace(/\W/g, "")) {
    case "server":
      return serverNames(current, context);
    case "name":
      return path[0] === "servers" && path[1] !== "add" ? serverNames(current, context) : [];
    case "tool":
      return toolNames(server, context);
    case "pairs":
      return path[0] === "tools" && !current.includes("=") ? argumentNames(server, tool, context) : [];
    case "command":
      return commandsIn(await lookUp(given, context.commands), context);
    case "pipeline":
      return (await import("../../actions/pipeline/locate.ts"))
        .savedPipelines(context.environment)
        .map((word) => ({ word }));
    case "shell":
      return [...scripts.keys()].map((word) => ({ word }));
    default:
      return [];
  }
}
