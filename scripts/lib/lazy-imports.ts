import { resolve } from "node:path";
import type { BunPlugin } from "bun";

/** Packages' functions that files on a call's path import, but that few runs call. */
const FUNCTIONS: Record<string, string[]> = {
  "cross-spawn": ["default"],
  "fastest-levenshtein": ["distance"],
  "jsonc-parser": ["createScanner", "parseTree", "printParseErrorCode", "visit"],
};

const SOURCE_FOLDER = resolve(import.meta.dir, "../../src");
const namespace = "lazy";

/** Has each of these modules load on its first call. Unlike `import()`, that leaves its callers synchronous. */
export const lazyImports: BunPlugin = {
  name: "lazy imports",
  setup(build) {
    const filter = new RegExp(`^(?:${Object.keys(FUNCTIONS).join("|")})$`);
    build.onResolve({ filter }, ({ path, importer, kind }) =>
      kind === "import-statement" && importer.startsWith(SOURCE_FOLDER) ? { path, namespace } : undefined,
    );
    build.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: (FUNCTIONS[path] ?? []).map((name) => exportLazily(path, name)).join("\n"),
      loader: "js",
    }));
  },
};

function exportLazily(module: string, name: string): string {
  // For Node, jsonc-parser offers a UMD build, whose imports no bundler can follow.
  const entry = module === "jsonc-parser" ? "jsonc-parser/lib/esm/main.js" : module;
  const loaded = `require(${JSON.stringify(Bun.resolveSync(entry, SOURCE_FOLDER))})`;
  return name === "default"
    ? `export default (...args) => ${loaded}(...args);`
    : `export const ${name} = (...args) => ${loaded}.${name}(...args);`;
}
