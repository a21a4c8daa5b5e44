import { McpcmdError } from "../base/errors.ts";
import { remediation } from "../base/shell.ts";
import { version } from "../base/version.ts";
import { flagOf, readOptions } from "../formats/options.ts";
import { type Argv, checkOperands, splitArgv, takesCommandLine } from "./argv.ts";
import type { Command, CommandKind, CommandSources, Context, Invocation, Outcome } from "./command.ts";
import {
  acceptedFlags,
  type GlobalFlags,
  globalFlags,
  hideableFlags,
  readGlobalFlags,
  refuseIgnoredFlags,
} from "./global-flags.ts";
import { lookUp, specialized } from "./lookup.ts";
import { asScriptLine } from "./script/script-line.ts";

/** A command line, read as far as it can be. */
export interface ParsedLine {
  path: readonly string[];
  kind: CommandKind;
  flags: GlobalFlags;
  /** It asks for a bare value, so a failure leaves stdout empty. */
  isBare: boolean;
  /** Where to trace. A line that only gets help or an error has none, and so makes no file. */
  trace?: string;
  /** Does what the line asks for, or rejects with what is wrong with it. */
  run(context: Context): Promise<Outcome | undefined>;
}

/** Finds the command that the words name, and checks its arguments. */
export async function parseLine(
  words: readonly string[],
  given: Omit<CommandSources, "extensionPaths">,
): Promise<ParsedLine> {
  const script = given.team ? undefined : asScriptLine(words);
  const args = script?.args ?? words;
  const sources = script ? { ...given, builtins: script.builtins } : given;
  const { team, environment } = sources;
  const line: Omit<ParsedLine, "run"> = { path: [], kind: "builtin", flags: {}, isBare: false };
  try {
    // Which words are values depends on the command's own options, so this reading serves only to find it.
    let argv = splitArgv(args, globalFlags);
    line.flags = readGlobalFlags(withoutOwnFlags(argv, hideableFlags));
    if (argv.positionals.length === 0 && args.some((arg) => ["--version", "-V", "-v"].includes(arg))) {
      const shown = team ? String(team.extension.version ?? "unversioned") : version;
      return { ...line, run: async ({ stdout }) => void (await stdout.emit(shown)) };
    }
    const found = await lookUp(argv.positionals, {
      ...sources,
      extensionPaths: line.flags.ext ?? [],
    });
    const { path, kind, error } = found;
    Object.assign(line, { path, kind });
    if (error?.code === "USAGE_ERROR" && path.length === 0) {
      const [first, second] = argv.positionals;
      if (first === "mcp") {
        const { translateMcpLine } = await import("./mcp-commands.ts");
        return parseLine(translateMcpLine(args, second, environment), sources);
      }
      const { correctCommand } = await import("./corrections.ts");
      throw (await correctCommand(args, argv.positionals, line.flags, environment)) ?? error;
    }
    if (error) throw error;
    if (!found.command && argv.error) throw argv.error();

    if (found.command?.options) argv = splitArgv(args, globalFlags, found.command.options);
    const command = specialized(found, argv.positionals, environment);
    if (command !== found.command) argv = splitArgv(args, globalFlags, command?.options ?? {});
    line.flags = readGlobalFlags(withoutOwnFlags(argv, command?.options));
    const explain = argv.positionals.length >= path.length + 2 ? command?.explain : undefined;
    if (!command || (line.flags.help && !explain)) {
      return {
        ...line,
        run: async (context) => (await import("./help.ts")).showHelp({ ...found, command }, context),
      };
    }

    const { options = {} } = command;
    const run = (line.flags.help && explain) || command.run;
    line.isBare = Object.entries(options).some(
      ([key, option]) => option.isBare && argv.flags.has(flagOf(key, option)),
    );
    if (argv.error && path.join(" ") === "tools call") {
      const correction = (await import("./corrections.ts")).correctPairs(args);
      if (correction) throw correction;
    }
    const invocation = readInvocation(command, argv, line);
    return { ...line, trace: line.flags.trace, run: (context) => run(invocation, context) };
  } catch (error) {
    return { ...line, run: () => Promise.reject(error) };
  }
}

/** A command's own flag hides the global one, so such a flag is read only once the command is known. */
function withoutOwnFlags({ flags }: Argv, options: Command["options"] = {}): Argv["flags"] {
  const own = Object.entries(options).map(([key, option]) => flagOf(key, option));
  return new Map([...flags].filter(([flag]) => !own.includes(flag)));
}

function readInvocation(
  command: Command,
  argv: Argv,
  { path, kind, flags }: Omit<ParsedLine, "run">,
): Invocation {
  const { usage = "", options = {} } = command;
  const commandLine = takesCommandLine(usage) ? argv.rest : [];
  const operands = [...argv.positionals.slice(path.length), ...(takesCommandLine(usage) ? [] : argv.rest)];
  try {
    if (argv.error) throw argv.error();
    refuseIgnoredFlags(flags, acceptedFlags(command.globalFlags), path.join(" "));
    checkOperands(usage, operands);
    if (flags.header && !/^https?:/i.test(operands[0] ?? ""))
      throw new McpcmdError(
        "USAGE_ERROR",
        '--header needs a URL as the server. A named one has "headers" in its definition.',
      );
    const values = readOptions(options, argv.flags);
    const given = Object.entries(options).filter(([key, option]) => argv.flags.has(flagOf(key, option)));
    return {
      operands: operands as [string, string],
      commandLine,
      options: values,
      given: Object.fromEntries(given.map(([key]) => [key, values[key]])),
    };
  } catch (error) {
    const help =
      kind === "declared"
        ? [...path, ...operands.slice(0, command.specialize ? 1 : 0), "--help"]
        : ["help", ...path];
    throw error instanceof McpcmdError ? error.with(remediation(...help)) : error;
  }
}
