import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import { limits } from "../../base/limits.ts";
import { answerForInvalidJson, findLeadingId, readMessages } from "./messages.ts";

const RESPONSE_START = /\{ ?"(?:jsonrpc|id|result|error)":/;
/** A server that frames its messages as a language server does starts the next header right after a message. */
const TRAILING_HEADER = /^Content-Length: ?\d{1,12}\r?$/i;

/** Finds the messages in the lines of a server's stdout, which real servers mix with logs and frame in other ways. */
export class StdoutReader {
  readonly #name: string;
  /** The lines so far of what may be one message: an indented one, or one with a line break that is not escaped. */
  #begun?: { text: string; lastLine: RegExp };

  constructor(name: string) {
    this.#name = name;
  }

  /** The messages that this line holds or completes. A response without an ID is taken to answer `requestId`. */
  read(line: string, requestId?: RequestId): JSONRPCMessage[] {
    const messages = readMessages(line, this.#name, requestId);
    if (messages.length > 0) {
      this.#begun = undefined;
      return messages;
    }
    const end = line.lastIndexOf("}") + 1;
    const text = TRAILING_HEADER.test(line.slice(end)) ? line.slice(0, end) : line;
    const whole = this.#joinLines(text) ?? text;
    const framed = whole === line ? [] : readMessages(whole, this.#name, requestId);
    return framed.length > 0 ? framed : this.#recover(text);
  }

  #joinLines(line: string): string | undefined {
    if (/^\{\r?$/.test(line)) this.#begun = { text: "", lastLine: /^\}/ };
    else if (findLeadingId(line) !== undefined) this.#begun = { text: "", lastLine: /\}\s*\}\s*$/ };
    if (!this.#begun) return undefined;
    const { lastLine } = this.#begun;
    const text = `${this.#begun.text}${line}\n`;
    const isWhole = lastLine.test(line);
    this.#begun = isWhole || text.length > limits.messageBytes.max ? undefined : { text, lastLine };
    return isWhole ? text : undefined;
  }

  #recover(line: string): JSONRPCMessage[] {
    const start = line.search(RESPONSE_START);
    if (start === 0) return answerForInvalidJson(line, this.#name);
    // A log line without its newline runs into the next response. Only results are recovered from such a line,
    // or a server that logs the requests it gets would seem to send them.
    if (start === -1 || !line.includes('"jsonrpc"')) return [];
    return readMessages(line.slice(start), this.#name).filter((message) => "result" in message);
  }
}
