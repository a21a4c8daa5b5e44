import { existsSync, mkdtempSync, readdirSync, readlinkSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { redactUrls } from "../../base/redaction/redact.ts";
import { abortReason } from "../../base/waiting.ts";
import { mapStrings } from "../../formats/template.ts";
import { describeFileError, fileError, isWithin } from "../../platform/files.ts";
import { isLoopback } from "../../platform/loopback.ts";
import { type Extension, extensionAt, manifestPathOf } from "../catalog.ts";
import { defaultNameOf, downloadOf, formatLocation, type Location } from "./location.ts";

/** Fetches an extension into a folder that lasts as long as `use` does. Nothing of it runs. */
export async function withFetched<T>(
  location: Location,
  { allowHttp = false },
  environment: Environment,
  use: (extension: Extension) => Promise<T>,
): Promise<T> {
  const scratch = makeScratchFolder();
  try {
    const { folder, commit } = await fetchInto(
      join(scratch, "files"),
      location,
      allowHttp,
      environment,
    ).catch((error: unknown) => {
      if (environment.signal.aborted) throw abortReason(environment.signal);
      if (error instanceof McpcmdError) throw error;
      const reason = describeFileError(error).replace(/\.$/, "");
      throw new McpcmdError(
        "CONFIG_INVALID",
        `Cannot fetch ${redactUrls(formatLocation(location))}: ${redactUrls(reason)}.`,
      );
    });
    const extension = await extensionAt(folder, defaultNameOf(location));
    const download = downloadOf(location, commit);
    return await use({ ...extension, download }).catch((thrown: unknown) => {
      // The folder is about to go, so files are named as they are in the source.
      const error = toMcpcmdError(thrown);
      throw error.with(mapStrings(error.toJSON(), (text) => text.replaceAll(folder + sep, "")));
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function makeScratchFolder(): string {
  try {
    return realpathSync(mkdtempSync(join(tmpdir(), "mcpcmd-fetch-")));
  } catch (error) {
    throw fileError("CONFIG_INVALID", `use the temporary folder ${tmpdir()}`, error);
  }
}

async function fetchInto(
  target: string,
  location: Location,
  allowHttp: boolean,
  environment: Environment,
): Promise<{ folder: string; commit?: string }> {
  const url = URL.parse(location.address);
  if (url && /^(?:http|git|ftp):$/.test(url.protocol) && !isLoopback(url) && !allowHttp)
    throw new Error("anyone on the way could change it. Use HTTPS or SSH, or pass --allow-http");
  const fetched =
    location.kind === "git"
      ? { folder: target, commit: await (await import("./git.ts")).checkOut(location, target, environment) }
      : { folder: await (await import("./tarball.ts")).unpack(location.address, target, environment) };
  requireInnerLinks(fetched.folder, fetched.folder);
  if (!existsSync(manifestPathOf(fetched.folder)))
    throw new Error(`it has no ${manifestPathOf("")} at its top`);
  return fetched;
}

function requireInnerLinks(folder: string, root: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) requireInnerLinks(path, root);
    if (!entry.isSymbolicLink()) continue;
    // A link may lead out by way of another.
    const targets = [
      resolve(folder, readlinkSync(path)),
      existsSync(path) ? realpathSync.native(path) : path,
    ];
    if (!targets.every((target) => isWithin(root, target)))
      throw new Error(`the link ${relative(root, path)} leads outside its folder`);
  }
}
