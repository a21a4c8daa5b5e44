import * as library from "../../../mod.ts";
import { withCommandOptions } from "../../app/inherited-options.ts";
import type { AppOptions } from "../../app/options.ts";
import { createSessionPool } from "../../app/sessions.ts";
import type { Environment } from "../../base/environment.ts";
import type { ScriptActivity } from "./script-activity.ts";

/** What `import "mcpcmd"` gives a script: the library, with the command's options as its defaults. */
export function scriptLibrary(command: Environment & AppOptions, activity: ScriptActivity): typeof library {
  function createPool(
    ...[registry, environment, given]: ConstructorParameters<typeof library.SessionPool>
  ): library.SessionPool {
    const options = withCommandOptions(command, { ...environment, ...given });
    const pool = createSessionPool(registry, options, options);
    const open = pool.open.bind(pool);
    pool.open = (...args) => activity.followSession(open(...args));
    return pool;
  }

  return {
    ...library,
    connect: (target, options) =>
      activity.followSession(library.connect(target, withCommandOptions(command, options))),
    run: (pipeline, options) => activity.follow(library.run(pipeline, withCommandOptions(command, options))),
    runCommand: (name, options) =>
      activity.follow(library.runCommand(name, withCommandOptions(command, options))),
    login: (target, options) => activity.follow(library.login(target, withCommandOptions(command, options))),
    loadRegistry: (options) =>
      activity.followMethods(library.loadRegistry(withCommandOptions(command, options))),
    SessionPool: new Proxy(library.SessionPool, {
      construct: (_, args: Parameters<typeof createPool>) => createPool(...args),
    }),
  };
}
