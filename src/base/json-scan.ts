/** Finds things in JSON text without parsing it. */

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const PLUS = 0x2b;
const DOT = 0x2e;
const SMALL_E = 0x65;
const CAPITAL_E = 0x45;

/** Random, so that real data is never mistaken for a mark. */
export const MARK_KEY: string = `#${Math.floor(Math.random() * 2 ** 30)}-${Math.floor(Math.random() * 2 ** 30)}`;

/** Replaces each chosen number with the mark `{MARK_KEY: index}`, whose index points into `spellings`. */
export function markNumbers(
  text: string,
  isChosen: (spelling: string) => boolean,
): { marked: string; spellings: string[] } {
  const marks = new Map<string, string>();
  let marked = "";
  let copiedTo = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    if (code !== MINUS && !isDigit(code)) continue;

    const start = at;
    while (continuesNumber(text.charCodeAt(at + 1))) at++;
    const spelling = text.slice(start, at + 1);
    if (!isChosen(spelling)) continue;
    if (!marks.has(spelling)) marks.set(spelling, `{"${MARK_KEY}":${marks.size}}`);
    marked += text.slice(copiedTo, start) + marks.get(spelling);
    copiedTo = at + 1;
  }
  return { marked: marked + text.slice(copiedTo), spellings: [...marks.keys()] };
}

/** The offset of the quote that closes the string at `start`, or the length of the text if none does. */
export function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

function continuesNumber(code: number): boolean {
  return (
    isDigit(code) || code === DOT || code === SMALL_E || code === CAPITAL_E || code === MINUS || code === PLUS
  );
}
