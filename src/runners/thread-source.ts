import { THIS_MACHINE } from "../platform/loopback.ts";
import { ALLOW_FILE_WORKERS } from "./file-workers.ts";

/** A value as JSON. `isExact` says that it has a number which a double would change. */
export interface PackedValue {
  json: string | undefined;
  isExact: boolean;
}

export interface CodeRequest {
  id: number;
  url: string;
  /** How the scope differs from the last request's. */
  changed: [name: string, value: PackedValue][];
  dropped: string[];
  /** Other calls are under way, so this one may have to wait for the thread. It sends a `CodeStart` in its turn. */
  isQueued: boolean;
}

export interface CodeStart {
  started: number;
}

export type CodeReply = { id: number } & (
  | { json: string | undefined; failedTo?: undefined }
  | { failedTo: "load" | "run"; message: string }
);

/**
 * The program of the thread that runs users' files: a `CodeReply` for each `CodeRequest`. It is text, because a
 * compiled executable or a bundle has no file from which a thread could start.
 */
export const THREAD_SOURCE = `
// Stdout is for the result. Making a stream takes three times as long as starting the thread, so none is made
// before its first use. Bun would make one to replace it with a getter.
const toStderr = new Proxy({}, {
  get: (_, key) => process.stderr[key],
  set: (_, key, value) => Reflect.set(process.stderr, key, value),
  has: (_, key) => key in process.stderr,
  ownKeys: () => Object.keys(process.stderr),
  getOwnPropertyDescriptor: (_, key) => Object.getOwnPropertyDescriptor(process.stderr, key),
  defineProperty: (_, key, property) => Reflect.defineProperty(process.stderr, key, property),
  deleteProperty: (_, key) => delete process.stderr[key],
  getPrototypeOf: () => Object.getPrototypeOf(process.stderr),
});
if (globalThis.Bun) process.stdout = toStderr;
else {
  // Under Deno, \`import { stdout } from "node:process"\` still gives the first stream.
  process.stdout.write = (...args) => process.stderr.write(...args);
  Object.defineProperty(process, "stdout", { get: () => process.stderr });
}
for (const name of ["log", "info", "debug", "dir", "dirxml", "table", "count", "group", "groupCollapsed"]) {
  console[name] = console.error;
}
process.exit = () => {
  throw new Error("it called process.exit. Return a result, or throw an error.");
};

if (globalThis.Bun?.isStandaloneExecutable) (${ALLOW_FILE_WORKERS})();

if (globalThis.Bun) {
  // Bun reads these anew for each thread, and forgets them when they are deleted.
  delete process.env.NODE_TLS_REJECT_UNAUTHORIZED;
  delete process.env.BUN_CONFIG_VERBOSE_FETCH;
  // A proxy would take a request to this machine to mean its own.
  const send = fetch;
  globalThis.fetch = (input, init) => {
    const isLocal = ${THIS_MACHINE}.test(URL.parse(input?.url ?? input)?.hostname);
    return send(input, isLocal ? { proxy: false, ...init } : init);
  };
  // By default these give a child the variables that the process began with, which lack MCPCMD_READ_ONLY.
  for (const name of ["spawn", "spawnSync"]) {
    const start = Bun[name];
    Bun[name] = (first, options) => start({ env: process.env, ...(Array.isArray(first) ? { ...options, cmd: first } : first) });
  }
}

const LARGE_CHARACTERS = 16_000;
const MANY_VARIABLES = 200;

let variables = Object.create(null);
let variableCount = 0;
let callsUnderWay = 0;

function unpack({ json, isExact }) {
  const keepDigits = (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value;
  return json && JSON.parse(json, isExact ? keepDigits : undefined);
}

const isMutable = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON(value);

// structuredClone refuses an exact number.
function copyOf(value) {
  if (!isMutable(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy = { ...value };
  for (const key in copy) copy[key] = copyOf(copy[key]);
  return copy;
}

// The traps of a copy whose fields are copied as they are read. Any other use copies the rest of them first.
class LazyCopy {
  fields = new Map();
  constructor(source, copyField) {
    this.source = source;
    this.copyField = copyField;
  }
  get(copy, key) {
    if (!this.source || !Object.hasOwn(this.source, key)) return copy[key];
    if (!this.fields.has(key)) this.fields.set(key, this.copyField(this.source[key]));
    return this.fields.get(key);
  }
  has(copy, key) {
    return key in copy || key in (this.source ?? copy);
  }
  complete(copy) {
    for (const key of Object.keys(this.source ?? {})) {
      Object.defineProperty(copy, key, { value: this.get(copy, key), writable: true, enumerable: true, configurable: true });
    }
    this.source = undefined;
    return copy;
  }
}
for (const trap of ["set", "deleteProperty", "defineProperty", "getOwnPropertyDescriptor", "ownKeys", "preventExtensions"]) {
  LazyCopy.prototype[trap] = function (copy, ...rest) {
    return Reflect[trap](this.complete(copy), ...rest);
  };
}

function lazyCopyOf(source, copyField = lazyCopyOf) {
  return isMutable(source) ? new Proxy(Array.isArray(source) ? [] : {}, new LazyCopy(source, copyField)) : source;
}

// It refuses a lazy copy, as it does any proxy.
const clone = structuredClone;
globalThis.structuredClone = (value, options) => {
  try {
    return clone(value, options);
  } catch {
    return copyOf(value);
  }
};

// A loop that reads a large value for each element would take quadratic time to copy it whole.
function copyOfVariable(variable) {
  const isLazy = variable.isLarge && variable.wasRead;
  variable.wasRead = true;
  return isLazy ? lazyCopyOf(variable.value) : copyOf(variable.value);
}

// A call may change what it gets. Each value is copied when first read, so a loop pays only for those it uses.
function newScope() {
  if (variableCount > MANY_VARIABLES) return lazyCopyOf(variables, copyOfVariable);
  const entries = Object.entries(variables);
  const scope = Object.fromEntries(entries.map(([name, { value }]) => [name, value]));
  for (const [name, variable] of entries) {
    if (!isMutable(variable.value)) continue;
    let own;
    Object.defineProperty(scope, name, {
      get: () => (own ??= { value: copyOfVariable(variable) }).value,
      set: (replacement) => (own = { value: replacement }),
    });
  }
  return scope;
}

function keepMeaning(key, value) {
  if (typeof value === "bigint") return JSON.rawJSON(String(value));
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new Error("it returned " + value + (key && ' as "' + key + '"') + ", which JSON cannot hold.");
}

// Calls that share one promise start in their order. With an import each, the first could start last.
const loading = new Map();
function load(url) {
  if (!loading.has(url)) loading.set(url, import(url).finally(() => loading.delete(url)));
  return loading.get(url);
}

self.onmessage = async ({ data: { id, url, changed, dropped, isQueued } }) => {
  // A call that is under way may still read its variables.
  if (callsUnderWay++ > 0) variables = Object.assign(Object.create(null), variables);
  for (const name of dropped) delete variables[name];
  variableCount += changed.filter(([name]) => !(name in variables)).length - dropped.length;
  for (const [name, packed] of changed) variables[name] = { value: unpack(packed), isLarge: packed.json?.length > LARGE_CHARACTERS };
  const scope = newScope();
  let failedTo = "load";
  try {
    const { default: transform } = await load(url);
    if (typeof transform !== "function") throw new Error("it needs a function as its default export.");
    if (isQueued) {
      // The call before this one sends its reply first.
      await new Promise(globalThis.setImmediate ?? setTimeout);
      postMessage({ started: id });
    }
    failedTo = "run";
    postMessage({ id, json: JSON.stringify(await transform(scope), keepMeaning) });
  } catch (error) {
    postMessage({ id, failedTo, message: String(error?.message ?? error) });
  } finally {
    callsUnderWay--;
  }
};
`;
