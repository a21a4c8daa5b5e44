/**
 * Adapts the MCP SDK as it is bundled, so that a call does not pay for what it never uses. The protocol logic
 * is untouched. Each edit says how often its text occurs in each file, and the build fails on any other count,
 * so that an upgrade can neither lose an edit nor apply one to code that no one has read.
 */
import { dirname } from "node:path";
import type { BunPlugin } from "bun";

interface Edit {
  /** A pattern needs the `g` flag. */
  find: string | RegExp;
  replace: string;
  /** The number of matches in each file that is edited. */
  counts: Record<string, number>;
}

const SDK_FILES = /@modelcontextprotocol[\\/](?:core|client|server)[\\/]dist[\\/][^\\/]+\.mjs$/;
const CORE_AUTH = "core/dist/auth-BAmDOPGT.mjs";
const CORE_SCHEMAS = "core/dist/schemas-BYQFHtSy.mjs";
const SHARED = "client/dist/src-CwK0oHtt.mjs";
const CLIENT = "client/dist/public-CN4qhfnu.mjs";
const TRANSPORTS = "client/dist/index.mjs";
const SHIMS = "client/dist/shimsNode.mjs";
const SERVER_SHARED = "server/dist/src-Bhyim4Xz.mjs";
const SERVER_SHIMS = "server/dist/shimsNode.mjs";

// Stands in for zod, which loads when it is first touched. Generating validators costs more than it saves.
const LAZY_ZOD = `let zod;
const z = new Proxy({}, { get(_, key) {
  if (!zod) (zod = require("zod-subset:")).config({ jitless: true });
  return zod[key];
} });
const built = (lazy) => (lazy.schema ??= lazy.build());
const lazyTraps = {
  get: (lazy, key) => built(lazy)[key],
  has: (lazy, key) => key in built(lazy),
  set: (lazy, key, value) => (key === "$build" ? !!(lazy.build = value) : Reflect.set(built(lazy), key, value)),
};
const lazySchema = () => new Proxy({}, lazyTraps);`;
const BUILD_LAZILY = "$1const $2 = lazySchema(), $2$$build = $2.$$build = () => ";

/** Loads a package when its class is first used. */
const requireLazily = (name: string, specifier: string): Edit[] => [
  { find: `import { ${name} } from "${specifier}";`, replace: "", counts: { [TRANSPORTS]: 1 } },
  { find: `new ${name}(`, replace: `new (require("${specifier}").${name})(`, counts: { [TRANSPORTS]: 1 } },
];

/** Sorts a message by its keys. mcpcmd's transports have checked its form already. */
const guard = (schema: string, test: string): Edit => ({
  find: `(value) => ${schema}.safeParse(value).success`,
  replace: `(value) => ${test}`,
  counts: { [SHARED]: 1, [SERVER_SHARED]: 1 },
});

const edits: Edit[] = [
  // Several hundred schemas, of which a call needs none, are each built on first use.
  {
    find: 'import * as z from "zod/v4";',
    replace: LAZY_ZOD,
    counts: { [CORE_AUTH]: 1, [CORE_SCHEMAS]: 1, [SHARED]: 1, [SERVER_SHARED]: 1 },
  },
  {
    find: /^(\t?)const ([A-Z]\w*Schema(?:\$\d+)?) = /gm,
    replace: BUILD_LAZILY,
    counts: { [CORE_AUTH]: 14, [CORE_SCHEMAS]: 170, [SHARED]: 270, [SERVER_SHARED]: 270 },
  },
  // So are the tables that list them.
  {
    find: /^()(?:const|var) (schemas_exports|specTypeSchemas|isSpecType) = /gm,
    replace: BUILD_LAZILY,
    counts: { [SHARED]: 3, [SERVER_SHARED]: 3 },
  },
  ...requireLazily("EventSource", "eventsource"),
  ...requireLazily("EventSourceParserStream", "eventsource-parser/stream"),
  guard("JSONRPCRequestSchema", 'typeof value?.method === "string" && value.id !== undefined'),
  guard("JSONRPCNotificationSchema", 'typeof value?.method === "string" && value.id === undefined'),
  guard("JSONRPCResultResponseSchema", "value?.result != null"),
  guard("JSONRPCErrorResponseSchema", 'typeof value?.error?.code === "number"'),
  guard("InitializeRequestSchema", 'value?.method === "initialize"'),
  guard("InitializedNotificationSchema", 'value?.method === "notifications/initialized"'),
  { find: "JSONRPCMessageSchema.parse(", replace: "(", counts: { [TRANSPORTS]: 5 } },
  // mcpcmd keeps the time itself. It passes the longest timeout, which then needs no timer for each request.
  {
    find: "this._setupTimeout(messageId,",
    replace: "if (timeout < 2 ** 31 - 1) this._setupTimeout(messageId,",
    counts: { [SHARED]: 1 },
  },
  // Under Node 22, a signal keeps a reference for each `AbortSignal.any` that it was ever given to. So a long session
  // would grow with every call. mcpcmd's transport aborts its numbered requests itself when it closes.
  {
    find: "anySignal(transportSignal, options.requestSignal)",
    replace: '(typeof message.id === "number" ? options.requestSignal : $&)',
    counts: { [TRANSPORTS]: 1 },
  },
  // The only prior that mcpcmd passes is a constant, without server info.
  {
    find: " && DiscoverResultSchema.safeParse(prior.discover).success",
    replace: "",
    counts: { [CLIENT]: 1 },
  },
  {
    find: "return isSpecType.Implementation(fromMeta)",
    replace: "return fromMeta && isSpecType.Implementation(fromMeta)",
    counts: { [CLIENT]: 1 },
  },
  // mcpcmd checks output schemas itself, and sends no traces.
  {
    find: /^import \{ n as AjvJsonSchemaValidator \}.*/gm,
    replace: "class AjvJsonSchemaValidator {}",
    counts: { [SHIMS]: 1, [SERVER_SHIMS]: 1 },
  },
  {
    find: /^import \{(.*)\} from "@opentelemetry\/api";/gm,
    replace: "let $1;",
    counts: { [SHARED]: 1, [SERVER_SHARED]: 1 },
  },
  // It would load node:crypto, for sign-in alone.
  {
    find: 'import pkceChallenge from "pkce-challenge";',
    replace: 'const pkceChallenge = async () => (await import("pkce-challenge")).default();',
    counts: { [CLIENT]: 1 },
  },
];

/** The part of zod that an SDK file uses. A plain `require` would bundle a second, CommonJS copy, with every locale. */
async function zodSubset(sdkFile: string): Promise<string> {
  const used = new Set((await Bun.file(sdkFile).text()).match(/(?<=[^\w.]z\.)\w+/g)).add("config");
  return `export { ${[...used].join()} } from ${JSON.stringify(Bun.resolveSync("zod/v4", dirname(sdkFile)))};`;
}

function countMatches(text: string, find: string | RegExp): number {
  return typeof find === "string" ? text.split(find).length - 1 : [...text.matchAll(find)].length;
}

export function leanSdk(): BunPlugin {
  const unseenFiles = new Set(edits.flatMap(({ counts }) => Object.keys(counts)));
  const mismatches: string[] = [];

  async function adapt(path: string): Promise<string> {
    const file = path.split(/[\\/]/).slice(-3).join("/");
    unseenFiles.delete(file);
    let text = await Bun.file(path).text();
    for (const { find, replace, counts } of edits) {
      if (!(file in counts)) continue;
      const found = countMatches(text, find);
      if (found !== counts[file])
        mismatches.push(`${file}: expected ${counts[file]}, found ${found}: ${find}`);
      text = text.replaceAll(find, replace);
    }
    return text;
  }

  return {
    name: "lean-sdk",
    setup(build) {
      const namespace = "zod-subset";
      build.onResolve({ filter: /^zod-subset:/ }, ({ importer }) => ({ path: importer, namespace }));
      build.onLoad({ filter: /./, namespace }, async ({ path }) => ({
        contents: await zodSubset(path),
        loader: "js",
      }));
      build.onLoad({ filter: SDK_FILES }, async ({ path }) => ({
        contents: await adapt(path),
        loader: "js",
      }));
      build.onEnd(({ success }) => {
        const changes = [...mismatches, ...[...unseenFiles].map((file) => `${file}: not in the bundle`)];
        if (!success || changes.length === 0) return;
        throw new Error(`The SDK has changed. Review scripts/lib/lean-sdk.ts:\n${changes.join("\n")}`);
      });
    },
  };
}
