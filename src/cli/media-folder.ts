import type { MediaFolder } from "../tools/save-media.ts";
import type { Context } from "./command.ts";

/** The folder of `--save`, if there is one. Its new files are named on stderr, however the command ends. */
export async function openMediaFolder(
  save: string | undefined,
  { environment, onEnd }: Context,
): Promise<MediaFolder | undefined> {
  if (save === undefined) return undefined;
  const folder = new (await import("../tools/save-media.ts")).MediaFolder(save, environment);
  onEnd(() => {
    for (const path of folder.paths) environment.notice(`Saved ${path}`);
  });
  return folder;
}
