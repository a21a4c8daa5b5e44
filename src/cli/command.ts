import type { App } from "../app/app.ts";
import type { Environment } from "../base/environment.ts";
import type { McpcmdError } from "../base/errors.ts";
import type { Extension } from "../extensions/catalog.ts";
import type { Option, OptionTable, OptionValues } from "../formats/options.ts";
import type { ServerSummary } from "../registry/server.ts";
import type { FlagUse, GlobalFlags } from "./global-flags.ts";
import type { StatusArea } from "./output/progress.ts";
import type { Terminal } from "./output/terminal.ts";

/** What a command hands back to be printed. One that prints for itself returns nothing. */
export interface Outcome {
  data: unknown;
  /** The data for people. Without it, they get indented JSON. */
  view?: (terminal: Terminal) => string;
  /** What `--compact` prints in place of the view, where that leaves something out. */
  parts?: () => unknown[];
  /** The data is the result of a call, a read or a prompt. */
  isResult?: boolean;
  /** Off a terminal, the view is data: it is written byte for byte. */
  isExact?: boolean;
  /** A value to print in place of all else. */
  bare?: string;
}

export interface Invocation<O extends OptionTable = OptionTable> {
  /** The positional arguments. There are as many as `usage` requires. */
  operands: readonly [string, string, ...string[]];
  /** The words after `--`, for a command that takes a command line. */
  commandLine: readonly string[];
  options: OptionValues<O>;
  /** As `options`, without the defaults of those that are not on the command line. */
  given: OptionValues<O>;
}

/** A `declared` command prints for people unless it gets `--json`, and has the second column of exit codes. */
export type CommandKind = "builtin" | "declared";

/** One command. The parser, `help`, the manual and completion all read this definition. */
export interface Command<O extends OptionTable = OptionTable> {
  /** The operands: `<required> [optional] [repeated...]`, then `[-- command...]` if it takes a command line. */
  usage?: string;
  /** For a declared command: what each operand takes. */
  operands?: readonly Option[];
  /** Its first line is the summary. */
  description: string;
  examples?: readonly string[];
  options?: O;
  /** The global flags that it takes, beside `--verbose` and `--help`. By default, `printingFlags`. */
  globalFlags?: readonly FlagUse[];
  /** What it prints. */
  output: string;
  /** By default, `builtin`. */
  kind?: CommandKind;
  /** For a command whose options come from a file: the definition that its first operand selects. */
  specialize?(operand: string, environment: Environment): Command;
  /** Of such a definition: that operand, which help shows in place of `usage`. */
  operand?: string;
  /** Answers `--help` in place of the help page, when all the required operands are given. */
  explain?(invocation: Invocation<O>, context: Context): Promise<Outcome | undefined>;
  run(invocation: Invocation<O>, context: Context): Promise<Outcome | undefined>;
}

/** Loaded on use, so that a command pays only for the code that it runs. */
export type CommandLoader = () => Promise<{ default: Command }>;

/** A word of the command line: one command, or several. The name of one in an inner group has several words. */
export type Group = { summary: string } & (
  | { command: CommandLoader }
  | { commands: Record<string, CommandLoader>; summaryOf?: (words: string) => string | undefined }
);

/** An extension's namespace as a program of its own, which the executable is when it has that name. */
export interface TeamCli {
  name: string;
  extension: Extension;
  builtins: ReadonlyMap<string, Group>;
  /** The text with this name in place of mcpcmd's. */
  rename(text: string): string;
  renameIn(error: McpcmdError): McpcmdError;
}

/** Where commands are looked for: among the built-in ones, and then in extensions. */
export interface CommandSources {
  builtins: ReadonlyMap<string, Group>;
  team?: TeamCli;
  extensionPaths: readonly string[];
  environment: Environment;
}

/** What a command runs with. */
export interface Context {
  readonly app: App;
  readonly environment: Environment;
  readonly flags: GlobalFlags;
  readonly commands: CommandSources;
  readonly stdout: Terminal;
  readonly stderr: StatusArea;
  /** Whether to print tables and sentences in place of JSON. */
  readonly isForPeople: boolean;
  /** What the command says, as it runs, about how its result or its failure is to be printed. */
  readonly report: {
    /** The server that the envelope names. */
    server?: ServerSummary;
    /** Stdout holds bare values or a stream of results, so a failure adds no envelope to it. */
    isBare: boolean;
    /** How much longer than others the command may take to end after a signal. */
    cleanUpMs?: number;
  };
  /** Runs `listener` last, even if the command was given up on because it did not heed a signal. */
  onEnd(listener: () => void): void;
  /** Ends the command, as Ctrl+C does. */
  cancel(reason: McpcmdError): void;
}

export function defineCommand<const O extends OptionTable = Record<never, never>>(
  command: Command<O>,
): Command {
  return command as unknown as Command;
}
