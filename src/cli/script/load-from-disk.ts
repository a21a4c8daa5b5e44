import { readFileSync } from "node:fs";
import type NodeModule from "node:module";
import type { BunPlugin } from "bun";
import { messageOf } from "../../base/errors.ts";
import { ALLOW_FILE_WORKERS } from "../../runners/file-workers.ts";

/** A query, as in `a.ts?v=2`, loads a second copy of a file. Bun reads `?raw` and data files by itself. */
const SOURCE_FILE = /\.[cm]?(?:js|(?<typeScript>ts))(?<jsx>x)?(?<query>\?(?!raw$)[^\\/]*)?$/i;

const sourceFiles: BunPlugin = {
  name: "source files",
  setup(build) {
    build.onLoad({ filter: SOURCE_FILE }, ({ path }) => {
      const { typeScript, jsx, query } = SOURCE_FILE.exec(path)?.groups ?? {};
      if (!query) return { contents: readFileSync(path) };
      return {
        contents: readFileSync(path.slice(0, -query.length)),
        loader: typeScript && !jsx ? "ts" : "tsx",
      };
    });
    for (const namespace of ["data", "blob"]) {
      build.onLoad({ namespace, filter: /./ }, async ({ path }) => {
        const source = await (await fetch(`${namespace}:${path}`)).blob();
        return { contents: await source.text(), loader: source.type.includes("json") ? "json" : "tsx" };
      });
    }
    // As under Bun, importing WebAssembly gives its path.
    build.onLoad({ filter: /\.wasm$/ }, ({ path }) => ({ exports: { default: path }, loader: "object" }));
  },
};

/** Compiled to machine code, Bun loads no code from disk by itself. This lets a script and its imports do so. */
export function allowCodeFromDisk(): void {
  Bun.plugin(sourceFiles);
  requireOtherFiles();
  new Function(`(${ALLOW_FILE_WORKERS})()`)();
}

/** Bun asks no plugin about a native addon, or about CommonJS in a file with no extension. */
function requireOtherFiles(): void {
  // If the compiler saw this import, it would record the build's paths. See `withoutBuildFolder` in the build script.
  const Module: typeof NodeModule = new Function("name", "return process.getBuiltinModule(name)")(
    "node:module",
  );
  const { require: requireByBun } = Module.prototype;
  Module.prototype.require = function (this: NodeModule, id: string): unknown {
    try {
      return requireByBun.call(this, id);
    } catch (error) {
      const [, path] = /^Cannot load '(.+)': it isn't in this executable, /.exec(messageOf(error)) ?? [];
      if (!path || path !== Reflect.get(Module, "_resolveFilename")(id, this)) throw error;
      const module = Object.assign(new Module(path, this), { filename: path });
      if (path.endsWith(".node")) process.dlopen(module, path);
      else Reflect.get(module, "_compile").call(module, readFileSync(path, "utf8"), path);
      Reflect.get(Module, "_cache")[path] = module;
      return module.exports;
    }
  };
}
