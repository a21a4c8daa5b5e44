// Does one job through the built library, and prints how many ms it took once the code was loaded.
// Usage: library-jobs result|pipeline|command SIZE

// bench/suites/library.ts writes the package, and the files that these jobs name.
const built = new URL("../lib/mod.js", import.meta.url).href;
const { connect, run, runCommand }: typeof import("../mod.ts") = await import(built);

const jobs: Record<string, (size: number) => Promise<unknown>> = {
  async result(kilobytes) {
    const session = await connect("quirky");
    await session.callTool("repeat", { text: "abcdefg語", times: kilobytes * 100 });
    await session.close();
  },
  pipeline: (length) => run("loop.yaml", { input: Array.from({ length }, (_, n) => n) }),
  command: (rows) => runCommand("x rows", { arguments: { rows } }),
};

const [name = "", size] = process.argv.slice(2);
const job = jobs[name];
if (!job) throw new Error(`No job is named "${name}".`);
await job(1);
const startedAt = performance.now();
await job(Number(size));
console.log(String(performance.now() - startedAt));
