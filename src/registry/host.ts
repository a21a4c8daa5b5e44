import type { Environment, Variables } from "../base/environment.ts";
import type { KeyPath } from "../base/json.ts";
import type { Problem } from "../formats/document.ts";
import type { ServerConfig } from "./config-schema.ts";
import type { HelperShell } from "./endpoint.ts";
import type { Entry } from "./entry.ts";
import type { ServerSource } from "./server.ts";
import type { FileLocation, SourceFile } from "./source-file.ts";
import type { PlaceholderSyntax } from "./variables.ts";

export interface ScanContext extends Environment {
  /** The working folder, then its parents up to its repository's root. */
  projectFolders: string[];
  /** The folder that an editor would have open: the repository's root, or else the working folder. */
  workspace: string;
  /** The project's files need no approval. */
  trustProject: boolean;
  /** Asks the system once in a scan for each path. */
  exists(path: string): boolean;
  /** Reads a file, or gives the result of reading it earlier in this scan. */
  open(location: FileLocation): Promise<SourceFile>;
}

/** How a host would run one of its entries. */
export interface HostSettings {
  config: ServerConfig;
  /** By default, `valueSyntax`. */
  syntax?: PlaceholderSyntax;
  /** The default `cwd`, and the base of relative paths. By default, the file's project or the working folder. */
  folder?: string;
  /** Where the program starts this time, if that is below `folder`. An approval holds for all such folders. */
  startFolder?: string;
  /** Variables that the entry's placeholders can use, beside the host's. */
  moreVariables?: Variables;
  /** Picks the user's variables that the program inherits. By default, `safeVariables`. */
  inherit?: (variables: Variables) => Variables;
  envFile?: string;
  /** By default, no shell reads a `headersHelper`. */
  helperShell?: HelperShell;
  allowedTools?: readonly string[];
  deniedTools?: readonly string[];
  /** How long the host lets a call go without progress, where that may be longer than mcpcmd's default. */
  silenceMs?: number;
  /** The entry is in the user's file, but applies only to the current project. */
  isProjectScoped?: boolean;
  /** The entry itself says that the user has not approved it. */
  isMarkedUnapproved?: boolean;
}

/** A server as one entry defines it, with its host's rules applied. */
export interface Definition extends HostSettings {
  id: string;
  name: string;
  sources: ServerSource[];
  entry: Entry;
  syntax: PlaceholderSyntax;
  folder: string;
  /** The environment of its host. */
  variables: Variables;
  /** The project's file that adds to `variables`. */
  variablesPath?: string;
  allowsTool(name: string): boolean;
  /** It applies only to this project, so it may be a different server from the user's of that name. */
  isForProject: boolean;
  /** It is in a project's file, which a stranger may have written. */
  isFromProject: boolean;
  isEnabled: boolean;
  /** Why it cannot be used. */
  problems: readonly Problem[];
}

/** What a host's settings, outside the entries, do to its servers. */
export interface HostRules {
  isOff?(server: Definition): boolean;
  deniesTool?(server: Definition, tool: string): boolean;
  /** The host's environment, where the user's files add to it. */
  variables?: Variables;
  project?: ProjectVariables;
}

/** What a project's file adds to a host's environment. Only an approved definition gets it. */
export interface ProjectVariables {
  file: SourceFile;
  /** The project's own values. */
  written: Variables;
  /** The host's environment with them. */
  variables: Variables;
}

/** Reads the files that hold denials, and gives those that exist. By default, they are the host's files of servers. */
export type OpenSettings = (locations?: readonly FileLocation[]) => Promise<SourceFile[]>;

/** Says where a host keeps its servers and how it reads them. Earlier files take precedence. */
export interface HostAdapter {
  /** The first part of its servers' IDs. */
  provider: string;
  /** Files that outrank a project's, such as an administrator's. */
  overridingFiles?(context: ScanContext): FileLocation[];
  /** Looked for in each of the project's folders. */
  projectFiles?: string[];
  userFiles?(context: ScanContext): string[];
  /** Files that fit neither list, and rank after both. */
  otherFiles?(context: ScanContext): FileLocation[] | Promise<FileLocation[]>;
  /** Recognizes its files by their paths when they are given with `--config`. */
  pathPattern?: RegExp;
  /** Where a file has its maps of servers. By default, under `mcpServers`. */
  serverMaps?(file: SourceFile, context: ScanContext): KeyPath[];
  /** For a file whose servers are not just the values of maps. */
  entries?(file: SourceFile, context: ScanContext): Entry[];
  interpret(entry: Entry, context: ScanContext): HostSettings;
  /** Entries with one name in several files are merged field by field. */
  mergesLayers?: boolean;
  /** If not, its user's files are not searched for a copy of an own server, whose denied tools would count for both. */
  mayLimitTools?(context: ScanContext): boolean | Promise<boolean>;
  /** Called only if the host has a server. */
  readRules?(open: OpenSettings, context: ScanContext): Promise<HostRules>;
}
