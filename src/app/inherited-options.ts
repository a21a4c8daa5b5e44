/** What a resumed run and a script inherit from the command that started them. Both keep its guards. */

import type { Environment } from "../base/environment.ts";
import { isReadOnlyMode, withModes } from "../base/modes.ts";
import { withoutUndefined } from "../base/records.ts";
import { type App, createApp } from "./app.ts";
import type { AppOptions } from "./options.ts";

/** The part of an app that a run's journal keeps. */
export interface SavedApp {
  cwd: string;
  app: AppOptions;
}

/** The folder and the options that decide which servers a run reaches, and what it may call there. */
export function saveApp({ environment, options }: App): SavedApp {
  const { configPaths, extensionPaths, trustProject, locked, allowHttp, keepAlive, session } = options;
  const { roots, sampling, protocolVersion } = options;
  const readOnly = options.readOnly || isReadOnlyMode(environment);
  return {
    cwd: environment.cwd,
    app: {
      configPaths,
      extensionPaths,
      trustProject,
      readOnly,
      locked,
      allowHttp,
      keepAlive,
      session,
      roots,
      sampling,
      protocolVersion,
    },
  };
}

/** An app like the first run's, with the options that `current` sets on top. The caller closes it. */
export function restoreApp(saved: SavedApp, current: App): App {
  return createApp(
    { ...current.environment, cwd: saved.cwd },
    { ...saved.app, ...withoutUndefined(current.options) },
  );
}

/** A script's options, with the command's as defaults. A script can add a guard, but cannot lift one. */
export function withCommandOptions<Given extends Partial<Environment> & AppOptions>(
  command: Environment & AppOptions,
  given?: Given,
): Given & Environment {
  const merged = { ...command, ...withoutUndefined(given ?? {}) } as Given & Environment;
  return {
    ...merged,
    locked: command.locked || merged.locked,
    variables: withModes(merged.variables, { readOnly: isReadOnlyMode(command) }),
    signal: AbortSignal.any([command.signal, merged.signal]),
  };
}
