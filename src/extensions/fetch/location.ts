import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { isCredential } from "../../base/redaction/redactor.ts";
import { maybeSecretName } from "../../base/redaction/secret-patterns.ts";
import { isFile } from "../../platform/files.ts";
import { type Download, manifestPathOf } from "../catalog.ts";

const TARBALL = /\.(?:tar|tar\.gz|tgz)$/i;
/** `https://…`, or git's `user@host:path`. */
const REMOTE = /^(?:[a-z][a-z\d+]+:\/\/|[\w.-]+@[\w.-]+:)/i;

/** A git repository or a tarball that holds an extension. */
export interface Location {
  kind: "git" | "tarball";
  /** A URL or an absolute path. */
  address: string;
  /** A branch, tag or commit. */
  ref?: string;
}

/** What the operand of `ext add` names, unless that is a folder with the extension in it. */
export function parseLocation(text: string, { cwd }: Environment): Location | undefined {
  const path = resolve(cwd, text);
  if (existsSync(manifestPathOf(path))) return undefined;
  if (TARBALL.test(text) && isFile(path)) return { kind: "tarball", address: path };
  const [, written = "", ref] = /^(?:git\+)?([^#]*)(?:#(.*))?$/s.exec(text) ?? [];
  const isRemote = REMOTE.test(written);
  const address = isRemote ? written : resolve(cwd, written);
  if (TARBALL.test(withoutQuery(address))) return { kind: "tarball", address };
  return isRemote || ref !== undefined || address.endsWith(".git")
    ? { kind: "git", address, ref }
    : undefined;
}

/** The location as `ext add` takes it. */
export function formatLocation({ address, ref }: Location): string {
  return ref === undefined ? address : `${address}#${ref}`;
}

export function downloadOf(location: Location, commit?: string): Download {
  const address = withoutLogin(location.address);
  const download = { location: formatLocation({ ...location, address }), source: sourceOf(location), commit };
  if (address === location.address) return download;
  return { ...download, hasLogin: true, locationWithLogin: formatLocation(location) };
}

/** The rest of a query stays, since it may choose the version. So does the user of an SSH URL. */
function withoutLogin(address: string): string {
  const url = URL.parse(address);
  if (!url) return address;
  const before = url.href;
  url.password = "";
  if (!url.protocol.includes("ssh")) url.username = "";
  for (const [name, value] of [...url.searchParams]) {
    if (maybeSecretName(name) || isCredential(name, value)) url.searchParams.delete(name);
  }
  return url.href === before ? address : url.href;
}

/** The same for every version of an extension, and whoever's login fetches it. */
function sourceOf({ address }: Location): string {
  return withoutQuery(address)
    .replace(/(?<=:\/\/)[^/]*@/, "")
    .replace(/(?:\.git)?\/*$/, "");
}

/** The name of an extension whose manifest gives none: `acme` for `acme.git` and for `acme-1.2.0.tgz`. */
export function defaultNameOf(location: Location): string {
  const file = sourceOf(location).replace(/.*[\\/:]/s, "");
  const stem = location.kind === "git" ? file : file.replace(TARBALL, "").replace(/-v?\d[\d.]*$/, "");
  return stem.replace(/[^\w.-]/g, "-").replace(/^\W+/, "") || "extension";
}

function withoutQuery(address: string): string {
  return REMOTE.test(address) ? address.replace(/\?.*/s, "") : address;
}
