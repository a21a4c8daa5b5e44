import { describe, expect, test } from "bun:test";
import { readdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { tryExtension } from "../support/extensions.ts";
import { isMissing, tool } from "../support/real-servers.ts";
import { root, sandbox } from "../support/sandbox.ts";

const files = {
  "typed.ts": "export default <number>1;",
  "view.tsx":
    "/** @jsxRuntime classic */\n/** @jsx tag */\nconst tag = (name: string) => name;\nexport default <p />;",
  "saved.ts": "\ufeffexport default\r\n  2;\r\n",
  "sloppy.js": "#!/usr/bin/env node\nwith ({ a: 010 }) module.exports = a;",
  "decorated.ts": "let uses = 0;\nclass A { @(() => void uses++) field = 1 }\nexport default uses;",
  "no-extension": "module.exports = [__filename.endsWith('no-extension')];",
  "data.toml": "a = 1",
  "empty.wasm": new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]),
  "web-worker.ts": 'import one from "./typed.ts"; onmessage = ({ data }) => postMessage(data + one);',
  "worker.cjs": `const { Worker, parentPort, workerData: depth } = require("worker_threads");
    const reply = (message) => parentPort.postMessage(message);
    if (depth === 0) reply(require.main === module);
    else new Worker(__filename, { workerData: depth - 1 }).on("message", reply);`,
};

/** Each check is the body of a function, with what it returns. */
const checks = {
  "source files": [
    `return [await load("./typed.ts"), await load("./view.tsx"), await load("./saved.ts"), await load("./sloppy.js")];`,
    [1, "p", 2, 8],
  ],
  "a decorator": [`return load("./decorated.ts");`, 1],
  "a query": [`return [await load("./typed.ts?v=2"), await load("./typed.ts?raw")];`, [1, files["typed.ts"]]],
  "no extension": [
    `return [...require("./no-extension"), require("./no-extension") === require("./no-extension")];`,
    [true, true],
  ],
  data: [
    `return [await load("./data.toml"), await load("./view.tsx", "text")];`,
    [{ a: 1 }, files["view.tsx"]],
  ],
  URLs: [
    `return [await load("data:text/javascript,export default 3"), await load(URL.createObjectURL(new Blob(["export default 4"])))];`,
    [3, 4],
  ],
  WebAssembly: [`return WebAssembly.validate(await Bun.file(await load("./empty.wasm")).bytes());`, true],
  "a package that mcpcmd also holds": [
    `return (await import("zod")).z.string().safeParse(1).success;`,
    false,
  ],
  "built-in modules": [
    `const names = [...require("node:module").builtinModules, "node:test", "node-fetch"];
    const refusals = await Promise.all(names.map((name) => import(name).then(() => "", String)));
    return refusals.filter((text) => text.includes("executable"));`,
    [],
  ],
  "Bun's APIs": ["return [await Bun.$`echo a`.text(), Bun.YAML.parse('[1]')];", ["a\n", [1]]],
  "a web worker": [
    `const worker = new Worker(new URL("web-worker.ts", import.meta.url));
    worker.postMessage(2);
    const event = await new Promise((resolve) => (worker.onmessage = worker.onerror = resolve));
    worker.terminate();
    return event.data ?? event.message;`,
    3,
  ],
  "Node's workers, one inside another": [
    `const { Worker } = await import("node:worker_threads");
    const worker = new Worker(import.meta.dirname + "/worker.cjs", { workerData: 1 });
    return new Promise((resolve, reject) => worker.on("message", resolve).on("error", reject));`,
    true,
  ],
};

describe.each(["script", "code step"])("a %s loads", (kind) => {
  async function resultOf(body) {
    const user = sandbox();
    for (const [name, content] of Object.entries(files)) user.write(name, content);
    await user.shell(`mkdir node_modules && ln -s "${join(root, "node_modules/zod")}" node_modules`);
    user.write(
      "check.mjs",
      `const load = async (name, type) => (await import(name, type && { with: { type } })).default;
      export default async () => { ${body} };`,
    );
    user.write("script.ts", 'import check from "./check.mjs"; console.log(JSON.stringify(await check()));');
    user.write("steps.yaml", { steps: [{ type: "code", code_file: "check.mjs" }] });
    const { stdout, stderr } = await user.run(["run", kind === "script" ? "script.ts" : "steps.yaml"]);
    return JSON.parse(stdout || JSON.stringify(stderr));
  }

  test.each(Object.entries(checks))("%s", async (_, [body, expected]) => {
    expect(await resultOf(body)).toEqual(expected);
  });

  const addon = tool(`node-pty/node_modules/@lydell/node-pty-${process.platform}-${process.arch}/pty.node`);
  test.skipIf(isMissing("node-pty", addon))("a native addon", async () => {
    expect(await resultOf(`return Object.keys(require(${JSON.stringify(addon)}));`)).toContain("fork");
  });
});

test("a transform's imports are read and run once, after the call", async () => {
  const user = sandbox();
  user.write("x/written.json", "1");
  // The thread has long started by the time that this program writes.
  const upstream = { command: "sh", args: ["-c", "sleep 0.3; echo 2 > x/written.json; echo call >> log"] };
  const run = tryExtension(
    user,
    { go: { upstream, transform: "go.mjs", render: { data: "${upstream.structured}" } } },
    {
      files: {
        "go.mjs": 'import "./dep.cjs"; import written from "./written.json"; export default () => written;',
        "dep.cjs": 'require("node:fs").appendFileSync("log", "import\\n"); exports.a = 1;',
      },
    },
  );
  expect((await run("go", "--json")).json.data).toBe(2);
  expect(user.read("log")).toBe("call\nimport\n");
});

test("a code step's process.stdout is a whole stream, which writes to stderr", async () => {
  const user = sandbox();
  user.write(
    "f.mjs",
    `import { stdout } from "node:process"; import { Readable, Writable, promises } from "node:stream";
    export default async () => {
      stdout.write("a");
      await promises.pipeline(Readable.from(["b"]), stdout, { end: false });
      return [stdout instanceof Writable, stdout.write === stdout.write, Object.keys(stdout).includes("fd")];
    };`,
  );
  user.write("p.yaml", { steps: [{ type: "code", code_file: "f.mjs" }] });
  expect(await user.run(["run", "p.yaml"])).toMatchObject({ json: [true, true, true], stderr: "ab" });
});

/** Listing a folder moves its access time, where the file system keeps one. */
async function isListedBy(folder, work) {
  utimesSync(folder, 0, 0);
  await work(folder);
  return statSync(folder).atimeMs > 0;
}
const keepsAccessTimes = await isListedBy(sandbox().cwd, readdirSync);

test.skipIf(!keepsAccessTimes).each([["help"], ["tools call demo add a=2 b=3"]])(
  "mcpcmd %s lists neither its working folder nor the one above",
  async (line) => {
    const user = sandbox();
    const run = async () => expect((await user.run(line.split(" "))).code).toBe(0);
    expect([await isListedBy(user.cwd, run), await isListedBy(user.path(".."), run)]).toEqual([false, false]);
  },
);
