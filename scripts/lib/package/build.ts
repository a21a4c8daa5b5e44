// Writes lib/, which is what `import "mcpcmd"` loads: JavaScript for Node, Bun and Deno, and its declarations.
import { rmSync } from "node:fs";
import { $, Glob } from "bun";
import { lazyImports } from "../lazy-imports.ts";
import { leanSdk } from "../lean-sdk.ts";
import { libraryNotices } from "../release/notices.ts";

const FOLDER = "lib";
/** In one bundle with the same SDK as the executable's, the library loads in a fraction of the time. */
const bundling = { outdir: FOLDER, target: "node", naming: "[name].js" } as const;

async function writeDeclarations(): Promise<void> {
  await $`node node_modules/typescript/bin/tsc --project scripts/lib/package/tsconfig.json`;
  for await (const path of new Glob(`${FOLDER}/**/*.d.ts`).scan()) {
    // Deno would look for the .ts files themselves.
    await Bun.write(path, (await Bun.file(path).text()).replace(/("\.[^"]*)\.ts"/g, '$1.js"'));
  }
}

rmSync(FOLDER, { recursive: true, force: true });
await Promise.all([
  Bun.build({ ...bundling, entrypoints: ["scripts/lib/package/runtime.js"] }),
  Bun.build({
    ...bundling,
    entrypoints: ["mod.ts", "src/own-process.ts"],
    naming: { entry: "[name].js", chunk: "[name]-[hash].js" },
    splitting: true,
    // Names stay, for the sake of stack traces.
    minify: { whitespace: true, syntax: true },
    banner: 'import "./runtime.js";',
    plugins: [leanSdk(), lazyImports],
  }),
  writeDeclarations(),
  Bun.write(`${FOLDER}/NOTICES`, libraryNotices()),
]);
