/** Quotes words as a POSIX shell command line. For display only: mcpcmd runs no line that it has built. */
export function shellLine(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** The error details that suggest an mcpcmd command, quoted so that it is safe to paste. */
export function remediation(...words: string[]): { remediation: { command: string } } {
  return { remediation: { command: shellLine(["mcpcmd", ...words]) } };
}

/** The words of a command line. Quotes and placeholders hold a word together, and nothing else is special. */
export function splitWords(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\$?\{[^{}]*\}|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}
