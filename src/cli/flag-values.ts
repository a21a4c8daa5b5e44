import { McpcmdError } from "../base/errors.ts";

/** Reads the values of a flag that takes `NAME=VALUE`. `form` captures the name and the value. */
export function readPairs(
  flag: string,
  texts: string[] | undefined,
  form: RegExp,
): Record<string, string> | undefined {
  const entries = texts?.map((text) => {
    const [, key, value] = form.exec(text) ?? [];
    // The text is not repeated, as it may be a secret.
    if (key === undefined) throw new McpcmdError("USAGE_ERROR", `${flag} takes NAME=VALUE on one line.`);
    return [key, value];
  });
  return entries && Object.fromEntries(entries);
}

export function readHeaders(texts: string[] | undefined): Record<string, string> | undefined {
  const headers = readPairs("--header", texts, /^([\w!#$%&'*+.^`|~-]+)(?:=|: *)([^\r\n]*)$/);
  const names = new Set(Object.keys(headers ?? {}).map((name) => name.toLowerCase()));
  if (names.size === (texts?.length ?? 0)) return headers;
  throw new McpcmdError(
    "USAGE_ERROR",
    "--header names one header twice. Give it once, with its whole value.",
  );
}

/** Reads the values of a flag that takes `GLOB,…`. A pattern that is misread would deny nothing, so it is refused. */
export function readGlobs(flag: string, texts: string[] | undefined): string[] | undefined {
  return texts?.flatMap((text) => {
    const globs = text.split(",").map((glob) => glob.trim());
    if (globs.every((glob) => /^[^\s{}[\]|]+$/.test(glob))) return globs;
    const message = `${flag} takes tools' names with commas between them, not "${text}". In a name, * is any text and ? any character.`;
    throw new McpcmdError("USAGE_ERROR", message);
  });
}
