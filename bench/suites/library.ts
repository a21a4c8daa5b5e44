import { existsSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { compareWithSdk, loopThrough } from "../call-rates.ts";
import { against, type Bench, fixture, mcpcmd, median, root } from "../harness.ts";

const runtimes = {
  Node: [join(root, ".tools/node22/bin/node")],
  Bun: [process.execPath],
  Deno: [join(root, "node_modules/.bin/deno"), "run", "--allow-all", `--config=${join(root, "deno.json")}`],
} satisfies Record<string, [string, ...string[]]>;

export default async function library(bench: Bench): Promise<void> {
  await timeScript(bench);
  await timeTypes(bench);
  await $`${process.execPath} scripts/lib/package/build.ts`.cwd(root);
  for (const [name, runtime] of Object.entries(runtimes)) {
    if (existsSync(runtime[0])) await timeRuntime(bench, name, runtime);
    else console.log(`  ${name} is not installed, so it is left out.`);
  }
}

async function timeRuntime(bench: Bench, name: string, runtime: string[]): Promise<void> {
  // The library loads most of its code on first use, so loading is timed up to the end of one call.
  const url = await bench.url();
  const oneCall = (api: string): string[] => [...runtime, join(root, "bench/calls.ts"), api, "1", url];
  const ms = await bench.time(
    { sdk: { command: oneCall("sdk") }, ours: { command: oneCall("library") } },
    20,
  );
  const label = `${name}: load and one call, share of the bare SDK's time`;
  bench.report(label, ms.ours / ms.sdk, against(ms.ours, ms.sdk), { atMost: 1 });

  const sdk = loopThrough("sdk", bench, runtime);
  await compareWithSdk(bench, name, loopThrough("library", bench, runtime), { sdk, atLeast: 0.9 });
  await timeGrowth(bench, name, runtime);
}

async function timeScript(bench: Bench): Promise<void> {
  const home = bench.home({
    ".mcpcmd/config.json": { mcpServers: { web: { url: await bench.url() } } },
    "add.ts": `import { connect } from "mcpcmd";
      console.log(JSON.stringify(await (await connect("web")).tools.add({ a: 2, b: 3 })));`,
  });
  const script = { command: [mcpcmd, "run", "add.ts"], home };
  const ms = await bench.time({ stock: await bench.stockCall(), script }, 50);
  bench.report("a script with one call, times faster", ms.stock / ms.script, against(ms.script, ms.stock), {
    atLeast: 3,
  });
}

async function timeTypes(bench: Bench): Promise<void> {
  const inputSchema = {
    type: "object",
    properties: { path: { type: "string" }, lines: { type: "array", items: { type: "number" } } },
    required: ["path"],
  };
  const timeFor = async (length: number): Promise<number> => {
    const tools = Array.from({ length }, (_, n) => ({
      name: `tool_${n}`,
      description: "Reads.",
      inputSchema,
    }));
    const [command, ...args] = fixture(
      "catalog",
      join(bench.home({ "tools.json": { tools } }), "tools.json"),
    );
    const home = bench.home({ ".mcpcmd/config.json": { mcpServers: { many: { command, args } } } });
    return (await bench.time({ types: { command: [mcpcmd, "types", "many"], home } }, 3)).types;
  };
  const [few, many] = [await timeFor(500), await timeFor(5000)];
  bench.report("types for 5,000 tools against 500, times as long", many / few, against(many, few), {
    atMost: 12,
  });
}

/** Each feature on an input and on one of ten times the size. */
async function timeGrowth(bench: Bench, name: string, runtime: string[]): Promise<void> {
  const mcpServers = {
    web: { url: await bench.url() },
    quirky: { url: await bench.listen(fixture("quirky")) },
  };
  const rows = {
    options: [{ name: "--rows", type: "number" }],
    mcpCall: { backend: "quirky", tool: "repeat", args: { text: "a row\n", times: "${rows}" } },
    transform: "rows.mjs",
  };
  const step = {
    type: "mcp",
    server: "web",
    tool: "add",
    for_each: "{input}",
    arguments: { a: "{item}", b: 1 },
  };
  const home = bench.home({
    ".mcpcmd/config.json": { mcpServers },
    ".mcpcmd/extensions/x/mcpcmd-extension.json": { commands: { additionalNamespaces: { x: { rows } } } },
    ".mcpcmd/extensions/x/rows.mjs":
      'export default ({ upstream }) => upstream.stdout.split("\\n").map((row) => ({ row }));',
    "loop.yaml": { steps: [step] },
  });
  const env = { PATH: process.env.PATH ?? "", HOME: home };
  const timeOnce = async (job: string, size: number): Promise<number> =>
    Number(
      await $`${runtime} ${join(root, "bench/library-jobs.ts")} ${job} ${size}`.cwd(home).env(env).text(),
    );
  const timeOf = async (job: string, size: number): Promise<number> =>
    median([await timeOnce(job, size), await timeOnce(job, size), await timeOnce(job, size)]);
  for (const [job, size, what] of [
    ["result", 5000, "a 50 MB result against 5 MB"],
    ["pipeline", 300, "a loop of 3,000 calls against 300"],
    ["command", 50_000, "a transform of 500,000 rows against 50,000"],
  ] as const) {
    const [small, large] = [await timeOf(job, size), await timeOf(job, size * 10)];
    bench.report(`${name}: ${what}`, large / small, against(large, small), { atMost: 12 });
  }
}
