import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { BunPlugin } from "bun";
import { lazyImports } from "./lazy-imports.ts";
import { leanSdk } from "./lean-sdk.ts";

/** Bun puts the words of `BUN_OPTIONS` after the executable's own flags. After this one, they mean nothing. */
const END_OF_FLAGS = "--";

/**
 * Machine code starts fastest, but can be built only on the platform that will run it. `aotAllowCodeFromDisk` stays
 * off, since Bun would then list the working folder and its parents in every command. Users' files load without it:
 * transforms on a thread, and scripts through a plugin.
 */
const native = { aot: true, functionSource: false };

// Trimming takes only Bun's own commands from bytecode. From machine code it takes APIs that transforms use.
// With the inspector, `BUN_INSPECT` would open the process to a debugger.
const bytecode = { trim: { remove: ["inspector"] } };

/** Machine code holds only the APIs that some file names, and a script may use any. This entry point never runs. */
const ALL_APIS_FILE = join(import.meta.dir, "../../src/all-apis.js");
/** Modules of Bun's that `builtinModules` leaves out. Its transpiler imports `bun:wrap`, as for a decorator. */
const UNLISTED_MODULES = [
  "bun:wrap",
  "node:test",
  "node:quic",
  "node-fetch",
  "isomorphic-fetch",
  "@vercel/fetch",
];
const allApis = [
  "export default [globalThis, Bun];",
  ...[...builtinModules, ...UNLISTED_MODULES].map(
    (name, index) => `export * as module${index} from "${name}";`,
  ),
].join("\n");

/** The executable holds only what these files export. Reading WordNet takes seconds, and package.json is large. */
const precompute: BunPlugin = {
  name: "precompute",
  setup: (build) =>
    void build.onLoad({ filter: /src[\\/].*[\\/](?:related-words|version)\.ts$/ }, async ({ path }) => ({
      contents: Object.entries(await import(path))
        .map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};`)
        .join("\n"),
      loader: "js",
    })),
};

/**
 * Given `__dirname` or `require.resolve` in any file, Bun records this machine's paths. A script could then import no
 * package from the `node_modules` in which the executable was built. It runs neither of the files that have them.
 */
const withoutBuildFolder: BunPlugin = {
  name: "no build folder",
  setup(build) {
    build.onLoad({ filter: /json-schema-to-typescript[\\/].*vite\.js$/ }, () => ({
      contents: "",
      loader: "js",
    }));
    build.onLoad({ filter: /find-bun\.js$/ }, () => ({
      contents: "export let findBun, bunSpawnOptions;",
      loader: "js",
    }));
  },
};

/** Another platform's executable, as bytecode on that platform's Bun. */
export interface CrossTarget {
  target: string;
  executablePath: string;
}

export async function compile(outfile: string, cross?: CrossTarget): Promise<void> {
  if (cross) return bundle(outfile, { ...cross, ...bytecode });

  const { recordStartUps } = await import("./start-ups.ts");
  const scratch = mkdtempSync(join(tmpdir(), "mcpcmd-build-"));
  try {
    const recorder = join(scratch, "recorder.exe");
    await bundle(recorder, { ...native, aotRecordOrder: true });
    await bundle(outfile, { ...native, aotOrder: await recordStartUps(recorder, scratch) });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

// Bun's published types do not know the options for machine code and trimming yet.
async function bundle(outfile: string, options: Record<string, unknown>): Promise<void> {
  await Bun.build({
    entrypoints: ["src/main.ts", ...(options.aot ? [ALL_APIS_FILE] : [])],
    files: { [ALL_APIS_FILE]: allApis },
    format: "esm",
    minify: true,
    splitting: true,
    // Each chunk has a cost of its own at start-up.
    minChunkSize: 65_536,
    bytecode: !options.aot,
    // Bun compiles in what the package exports. That must not be lib/, which would be a second copy of it all.
    conditions: ["mcpcmd-source"],
    plugins: [leanSdk(), lazyImports, precompute, withoutBuildFolder],
    compile: {
      outfile,
      // Nothing in the working folder may run, or change the environment.
      autoloadBunfig: false,
      autoloadDotenv: false,
      // A package that a user's file imports names its entry there.
      autoloadPackageJson: true,
      execArgv: [END_OF_FLAGS],
      ...options,
    },
  });
  if (process.platform === "linux") rewriteInOnePiece(outfile);
}

/** Bun writes an executable in small pieces. Linux caches one large write in large pages, which map 1 to 2 ms sooner. */
export function rewriteInOnePiece(path: string): void {
  const bytes = readFileSync(path);
  rmSync(path);
  writeFileSync(path, bytes, { mode: 0o755 });
}

if (import.meta.main) {
  // The npm package names a file. It compiles on a user's machine, where no server should start for a recording.
  const [, , outfile] = process.argv;
  await (outfile ? bundle(outfile, native) : compile("dist/mcpcmd"));
}
