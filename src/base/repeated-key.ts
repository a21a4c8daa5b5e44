import { McpcmdError } from "./errors.ts";
import { endOfString } from "./json-scan.ts";

/**
 * Refuses a user's JSON if an object in it has a key twice, where a parser would silently take the last value.
 * The text has been parsed already, so it is valid. It may have comments.
 */
export function refuseRepeatedKey(text: string, subject: string): void {
  const tokens = /["{}:]|\/\/[^\r\n]*|\/\*.*?\*\//gs;
  const openObjects: Set<string>[] = [];
  let lastString = "";
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    if (token[0] === "{") openObjects.push(new Set());
    else if (token[0] === "}") openObjects.pop();
    else if (token[0] === '"') {
      tokens.lastIndex = endOfString(text, token.index) + 1;
      lastString = text.slice(token.index, tokens.lastIndex);
    } else if (token[0] === ":") {
      const key: string = lastString.includes("\\") ? JSON.parse(lastString) : lastString.slice(1, -1);
      const keys = openObjects.at(-1);
      if (keys?.has(key)) {
        const message = `${subject} has the key "${key.slice(0, 80)}" twice in one object. Keep one of them.`;
        throw new McpcmdError("INVALID_JSON_INPUT", message);
      }
      keys?.add(key);
    }
  }
}
