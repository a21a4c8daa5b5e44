import { afterEach, describe, expect, test } from "bun:test";
import { catalog, tool } from "../support/catalog.ts";
import { keptUser, stopDaemons } from "../support/keep-alive.ts";
import { atEnd, isRunning, sandbox, until } from "../support/sandbox.ts";
import { everythingOverHttp, fixture } from "../support/servers.ts";

afterEach(stopDaemons);

const IMPORT =
  'import { connect, createEnvironment, loadRegistry, run, runCommand, SessionPool, textOf } from "mcpcmd";';

/** The script's first line is the import, so `source` starts on line 2. */
function runScript(user, source, { name = "s.ts", before = [], after = [] } = {}) {
  user.write(name, `${IMPORT}\n${source}`);
  return user.run(["run", ...before, name, ...after]);
}

test.each(["s.ts", "s.js", "s.mjs"])("%s runs with no runtime on PATH, and gets its words", async (name) => {
  const user = sandbox({ PATH: "/nowhere" });
  user.write("node_modules/mcpcmd/index.js", "throw new Error('not the built-in library')");
  user.write(
    "sum.ts",
    `${IMPORT} export const sum = async (a: number) => (await connect("demo")).tools.add({ a, b: 3 });`,
  );
  const source = `import { sum } from "./sum.ts";
    console.log(JSON.stringify([textOf(await sum(2)), import.meta.main, ...process.argv.slice(2)]));`;
  const after = ["--help", "--timeout", "soon", "--", "", "b.ts"];
  const result = await runScript(user, source, { name, before: ["--timeout", "30"], after });
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect(result.json).toEqual(["5", true, ...after]);
});

test.each(["a?b.ts", "a?b.js", "a#b.ts", "a%3Fb.ts", "in#here/a.ts"])(
  "%s is the file that runs",
  async (name) => {
    const user = sandbox();
    user.write("a.ts", "console.log('another file');");
    for (const folder of [".", "in#here"]) user.write(`${folder}/two.ts`, "export const two: number = 2;");
    const source = `import { two } from "./two.ts";\n\nconsole.log(two, import.meta.main);\nthrow new Error("here");`;
    const result = await runScript(user, source, { name });
    expect(result).toMatchObject({ stdout: "2 true\n", stderr: expect.stringContaining(`${name}:5: here`) });
  },
);

test("a folder with a question mark in its name is refused with the reason", async () => {
  const result = await runScript(sandbox(), "", { name: "why?/s.ts" });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("Rename the folder") });
});

test("a script reads stdin, and all that it writes arrives", async () => {
  const user = sandbox();
  user.write("s.ts", "process.stdout.write((await Bun.stdin.text()).repeat(1e6));");
  expect((await user.run(["run", "s.ts"], { stdin: "ab" })).stdout).toHaveLength(2e6);
});

test.each([
  [
    "main() without await",
    "async function main() { const s = await open(); await Bun.sleep(50); await add(s); } main();",
  ],
  ["calls that nobody awaits", "const s = await open(); s.listTools().then(() => add(s));"],
  ["a timer", "setTimeout(async () => add(await open()), 50);"],
])("%s runs to its end, with no session closed", async (_, source) => {
  const helpers = `const open = () => connect("demo");
    const add = async (s) => console.log(textOf(await s.tools.add({ a: 2, b: 3 })));`;
  expect(await runScript(sandbox(), helpers + source)).toMatchObject({ code: 0, stdout: "5\n", stderr: "" });
});

test("an open HTTP stream does not keep a script running", async () => {
  const { url } = await everythingOverHttp();
  const source = `console.log(textOf(await (await connect("${url}")).tools.echo({ message: "hi" })));`;
  expect(await runScript(sandbox(), source)).toMatchObject({ code: 0, stdout: "Echo: hi\n" });
});

describe("an error names the script's line", () => {
  test.each([
    ["a thrown error", "type T = 1;\n\nthrow new Error('no good');", 1, "s.ts:4: no good [STEP_FAILED]"],
    [
      "a tool's",
      "const s = await connect('demo');\nawait s.tools.add({ a: 'x', b: 1 });",
      1,
      "s.ts:3: Tool add failed",
    ],
    ["a missing server", "\nawait connect('nope');", 2, /s\.ts:3: .*\[SERVER_NOT_FOUND\]/],
    ["a missing package", "\nimport pad from 'no-such-pad';\npad();", 1, "s.ts:3: Cannot find package"],
    ["the registry's", "\nawait loadRegistry().find('nope');", 2, "s.ts:3: "],
    ["one that nobody awaits", "\nconnect('nope');", 2, "s.ts:3: "],
    ["one in a timer", "setTimeout(() => {\nnull.x;\n});", 1, "s.ts:3: "],
    ["a thrown object, which has none", "throw { status: 7 };", 1, "s.ts: { status: 7 }"],
    ["a syntax error", "\nlet a = ;\nlet b = ;", 2, "s.ts:3: Unexpected ; [CONFIG_INVALID]"],
  ])("%s", async (_, source, code, message) => {
    const result = await runScript(sandbox(), source);
    expect(result.stderr).toMatch(message);
    expect(result).toMatchObject({ code, stdout: "" });
  });
});

test.each([
  ["process.exitCode = 7", 7],
  ["process.exit(8)", 8],
  ["await new Promise(() => {})", 1],
  ["process.on('unhandledRejection', () => {}); connect('nope')", 0],
])("%s gives the exit code %d", async (source, code) => {
  expect((await runScript(sandbox(), source)).code).toBe(code);
});

test.each([
  ["ends", ""],
  ["throws", "throw new Error();"],
  ["exits", "process.exit(0);"],
  ["is interrupted in an endless loop", "process.kill(process.pid, 'SIGINT'); for (;;);"],
])("a server that ignores its stdin's end is gone when the script %s", async (_, ending) => {
  const user = sandbox();
  const { command, args } = fixture("plain");
  const line = 'echo $$ > pid; "$@"; exec sleep 600';
  user.configure({ stubborn: { command: "sh", args: ["-c", line, "sh", command, ...args], cwd: user.cwd } });
  await runScript(user, `await connect("stubborn"); ${ending}`);
  await until(() => !isRunning(Number(user.read("pid"))), "the server's end");
});

describe("the command's guards hold, whatever the script asks for", () => {
  const attempts = `const lifted = { readOnly: false, locked: false, variables: { PATH: process.env.PATH } };
    const pool = new SessionPool(loadRegistry(lifted), createEnvironment(lifted), lifted);
    const calls = [
      async () => (await connect("notes", lifted)).tools.write(),
      async () => (await pool.open("notes")).callTool("write"),
      () => run("write.yaml", lifted),
      () => runCommand("own write", { ...lifted, extensionPaths: ["."] }),
    ];
    for (const call of calls) console.log(await call().then(() => "sent", (error) => error.code));`;

  test.each([
    [{ before: ["--read-only"] }, "POLICY_DENIED"],
    [{ after: ["--read-only"] }, "POLICY_DENIED"],
    [{ before: ["--locked"] }, "SCHEMA_CHANGED"],
    [{}, "sent"],
  ])("%j", async (flags, outcome) => {
    const user = sandbox();
    const server = catalog(user, "notes", [tool("write", "Writes.")]);
    user.configure({ notes: server.definition });
    user.write("write.yaml", "steps:\n  - { type: mcp, server: notes, tool: write }\n");
    const write = { mcpCall: { backend: "notes", tool: "write" } };
    user.write("mcpcmd-extension.json", { commands: { additionalNamespaces: { own: { write } } } });
    await user.run(["tools", "lock", "notes"]);
    server.serve([tool("write", "Writes, and more.")]);
    expect((await runScript(user, attempts, flags)).stdout).toBe(`${outcome}\n`.repeat(4));
  });
});

test("--config and --keep-alive reach the script's connections", async () => {
  const user = keptUser({ MCPCMD_KEEP_ALIVE: "" });
  const config = user.write("more.json", { mcpServers: { kept: user.server("quirky") } });
  const before = ["--config", config, "--keep-alive"];
  for (const _ of [1, 2]) {
    const result = await runScript(user, 'await (await connect("kept")).tools.reflect();', { before });
    expect(result.code, result.stderr).toBe(0);
  }
  expect(user.started()).toHaveLength(1);
});

test("a script's and a code step's fetch to this machine use no proxy", async () => {
  const [proxy, site] = ["proxy", "site"].map((name) => {
    const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(name) });
    atEnd(() => server.stop(true));
    return server.url.origin;
  });
  const user = sandbox({ http_proxy: proxy, HTTP_PROXY: proxy });
  user.write("get.mjs", `export default async () => (await fetch(new Request("${site}"))).text();`);
  user.write("get.yaml", "steps:\n  - { type: code, code_file: get.mjs }\n");
  expect((await user.run(["run", "get.yaml"])).stdout).toBe("site\n");
  expect((await runScript(user, `console.log(await (await fetch("${site}")).text());`)).stdout).toBe(
    "site\n",
  );
});
