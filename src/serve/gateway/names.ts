/** The names of served tools, prompts and tasks. Each depends on its own server and name alone, so it never changes. */
import { fingerprint } from "../../base/fingerprint.ts";
import { asObject, isObject, type JsonObject, toText } from "../../base/json.ts";
import { RELATED_TASK } from "../../client/connection.ts";

const SEPARATOR = "__";

// What the main model APIs accept as a tool's name.
const NAME = /^[A-Za-z0-9_-]{1,64}$/;
const LONGEST_NAME = 64;
// No prefix holds the separator or ends in half of it, so a served name splits in one way only.
const PREFIX = /^[A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*$/;
const LONGEST_PREFIX = 40;
const HASH_CHARACTERS = 8;

/** What stands before the separator in the names of a server's tools. */
export function prefixFor(label: string): string {
  return PREFIX.test(label) && label.length <= LONGEST_PREFIX ? label : abridge(label, LONGEST_PREFIX);
}

export function servedName(prefix: string | undefined, name: string): string {
  const start = prefix === undefined ? "" : prefix + SEPARATOR;
  return name && NAME.test(start + name) ? start + name : start + abridge(name, LONGEST_NAME - start.length);
}

/** A glob may mean a tool's own name or its served one, and holds however many servers there are. */
export function globNames(server: string, tool: string): string[] {
  return [tool, server + SEPARATOR + tool, servedName(prefixFor(server), tool)];
}

export function splitName(served: string): { prefix?: string; rest: string } {
  const at = served.indexOf(SEPARATOR);
  return at === -1
    ? { rest: served }
    : { prefix: served.slice(0, at), rest: served.slice(at + SEPARATOR.length) };
}

/** A server's result or parameters, with the task IDs that clients know. */
export function withServedTaskIds(fields: JsonObject, prefix: string | undefined): JsonObject {
  if (prefix === undefined) return fields;
  const { taskId, task, _meta } = fields;
  const related = asObject(_meta)[RELATED_TASK];
  return {
    ...fields,
    ...(taskId !== undefined && { taskId: prefix + SEPARATOR + toText(taskId) }),
    ...(isObject(task) && { task: withServedTaskIds(task, prefix) }),
    ...(isObject(related) && {
      _meta: { ...asObject(_meta), [RELATED_TASK]: withServedTaskIds(related, prefix) },
    }),
  };
}

/** As much of a name as fits, and a hash that tells it from others that would read the same. */
function abridge(name: string, length: number): string {
  const words = name.slice(0, length - HASH_CHARACTERS - 1).match(/[A-Za-z0-9-]+/g) ?? [];
  return [...words, fingerprint(name).slice(0, HASH_CHARACTERS)].join("_");
}
