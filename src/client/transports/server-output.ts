import type { Environment } from "../../base/environment.ts";
import type { Endpoint } from "../../registry/endpoint.ts";

// More is kept than shown, because a secret that is cut in two could not be redacted.
export const KEPT_CHARACTERS = 32_000;
const SHOWN = { lines: 12, charactersOfLine: 2000 };
/** How long a server must keep a request waiting before its output is shown. */
const WAITING_MS = 3000;
/** How often in one wait, so that a long call's log does not flood stderr. An address is shown even then. */
const NOTICES_IN_WAIT = 3;

/** The lines of stack traces: Node's, Java's and .NET's frames, Python's and Go's with their source, and carets. */
const STACK_FRAMES =
  /^(?:[ \t]+at .*|[ \t]+\.\.\. \d+ .*|[ \t]+File ".*", line \d+.*(?:\n {4}.*)*|\S.*\n\t\S+\.go:\d+.*|[ \t]*[~^]+[ \t]*|Node\.js v\d.*)$/gm;
const CAUSE = /^(?:\S*(?:Error|Exception)\b|error\b|fatal\b|panic:|thread .* panicked)/i;

/** What a stdio server prints for people: its stderr, and whatever on its stdout is not a message. */
export class ServerOutput {
  readonly #endpoint: Endpoint;
  readonly #environment: Environment;
  readonly #isWaiting: () => boolean;
  #tail = "";
  /** What was printed since the server's last message. */
  #unshown = "";
  #notices = 0;
  #timer?: ReturnType<typeof setTimeout>;

  /** `isWaiting` tells whether a request is waiting for its answer. */
  constructor(endpoint: Endpoint, environment: Environment, isWaiting: () => boolean) {
    this.#endpoint = endpoint;
    this.#environment = environment;
    this.#isWaiting = isWaiting;
  }

  add(text: string): void {
    this.#tail = keepEnd(this.#tail + text);
    this.#unshown = keepEnd(this.#unshown + text);
    this.#timer ??= this.#showLater();
  }

  /** The server has sent a message, so it is not waiting for its user. */
  noteMessage(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#unshown = "";
    this.#notices = 0;
  }

  /** The lines that best explain a failure, as a paragraph to append to its message. */
  summary(): string {
    const lines = this.#linesOf(this.#tail);
    const last = lines.slice(-SHOWN.lines);
    const cause = lines.findLast((line) => CAUSE.test(line));
    const shown = cause === undefined || last.includes(cause) ? last : [cause, "…", ...last];
    return shown.length > 0 ? ["\nIt printed:", ...shown].join("\n  ") : "";
  }

  #showLater(): ReturnType<typeof setTimeout> {
    const tail = this.#tail;
    return setTimeout(() => this.#show(tail), WAITING_MS).unref();
  }

  /** A server that waits for its user, as for a sign-in, says so only in what it prints. */
  #show(earlierTail: string): void {
    // A line that is still growing may end in half a secret.
    const end = this.#tail === earlierTail ? this.#unshown.length : this.#unshown.lastIndexOf("\n") + 1;
    const lines = this.#linesOf(this.#unshown.slice(0, end));
    this.#unshown = this.#unshown.slice(end);
    this.#timer = this.#unshown ? this.#showLater() : undefined;
    // With `debug`, every line has been shown already.
    if (!this.#isWaiting() || this.#environment.debug) return;
    const firstShown = ++this.#notices > NOTICES_IN_WAIT ? lines.length : lines.length - SHOWN.lines;
    const shown = lines.filter((line, index) => index >= firstShown || /https?:\/\//.test(line));
    if (shown.length === 0) return;
    const heading = `Waiting for ${this.#endpoint.name}, which printed:`;
    this.#environment.notice([heading, ...shown.slice(-2 * SHOWN.lines)].join("\n  "));
  }

  #linesOf(text: string): string[] {
    const { stripVTControlCharacters } = process.getBuiltinModule("node:util");
    return this.#endpoint.redactor
      .message(stripVTControlCharacters(text))
      .replaceAll("\r\n", "\n")
      .replace(STACK_FRAMES, "")
      .split(/[\r\n]/)
      .filter((line) => line.trim())
      .map((line) => line.slice(0, SHOWN.charactersOfLine).toWellFormed());
  }
}

/** Cuts only now and then, as a cut copies the text, and a server may print a million lines. */
function keepEnd(text: string): string {
  return text.length > 2 * KEPT_CHARACTERS ? text.slice(-KEPT_CHARACTERS) : text;
}
