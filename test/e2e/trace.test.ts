import { afterEach, describe, expect, test } from "bun:test";
import { existsSync, statSync } from "node:fs";
import { bothWays } from "../support/both-ways.ts";
import { stopDaemons } from "../support/keep-alive.ts";
import { binary, sandbox, until } from "../support/sandbox.ts";
import { everything, fixture, freePort, listen } from "../support/servers.ts";

afterEach(stopDaemons);

const entriesOf = (box, name = "t.jsonl") =>
  box
    .read(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const replay = (...args) => ({ command: binary, args: ["serve", "--replay", ...args] });
const batchOf = (...calls) =>
  calls.map(([tool, args]) => JSON.stringify({ tool, arguments: args })).join("\n");

describe.each(bothWays)("--trace, %s", (_, user) => {
  test("holds both directions and stderr, in a private file without secrets, and replays", async () => {
    const box = user();
    box.configure({
      s: { ...everything, env: { API_TOKEN: "s3cr3t/value-1" } },
      mock: { ...replay(box.path("t.jsonl")), keepAlive: false },
    });
    await box.run(["tools", "call", "s", "echo", "message=warm"]);
    await box.run(["tools", "call", "s", "get-env", "--trace", "t.jsonl"]);
    const echo = ["echo", "message=it is s3cr3t/value-1"];
    expect((await box.run(["tools", "call", "s", ...echo, "--trace", "t.jsonl"])).code).toBe(0);
    expect(statSync(box.path("t.jsonl")).mode & 0o777).toBe(0o600);
    expect(box.read("t.jsonl")).not.toContain("s3cr3t");
    expect(entriesOf(box).filter(({ message }) => message?.method === "tools/call")).toMatchObject([
      { server: "s", type: "sent", time: expect.stringMatching(/Z$/) },
      { message: { params: { arguments: { message: "it is [REDACTED]" } } } },
    ]);
    const replayed = await box.run(["tools", "call", "mock", ...echo, "--result", "text"]);
    expect(replayed.stdout).toBe("Echo: it is [REDACTED]\n");
  });

  test("holds HTTP statuses and headers, without the token", async () => {
    const box = user();
    const { url, stop } = await listen(fixture("modern"));
    await box.run([
      "tools",
      "list",
      url,
      "--header",
      "Authorization=Bearer hunter2hunter2",
      "--trace",
      "t.jsonl",
    ]);
    await stop();
    expect(entriesOf(box).find(({ type }) => type === "http")).toMatchObject({
      status: 200,
      requestHeaders: { authorization: "[REDACTED]", "content-type": "application/json" },
    });
    expect(box.read("t.jsonl")).not.toContain("hunter2");
  });
});

test("--trace - is readable, and hides a password that is an argument", async () => {
  const box = sandbox();
  box.configure({ s: fixture("asking", "legacy") });
  const params = '{"name": "ask", "arguments": {"method": "ping", "password": "opensesame"}}';
  const { stderr } = await box.run(["request", "s", "tools/call", params, "--trace", "-"]);
  expect(stderr).toMatch(/^[\d:.]{12} s → #\d+ tools\/call \{"name":"ask"/m);
  expect(stderr).toContain("s ← #q ping");
  expect(stderr).toContain("s stderr: called ask");
  expect(stderr).not.toContain("opensesame");
});

test.each(["missing/t.jsonl", ".", "notes.txt", "/dev/full"])(
  "the trace %s fails before a server starts",
  async (path) => {
    const box = sandbox();
    box.write("notes.txt", "keep me");
    const { json } = await box.run(["tools", "list", "-", "--trace", path, "--", "touch", "started"]);
    expect(json.error.message).toStartWith(`Cannot write the trace ${path}:`);
    expect(existsSync(box.path("started"))).toBe(false);
    expect(box.read("notes.txt")).toBe("keep me");
  },
);

test.each(["2025-11-25", "2026-07-28"])("serve traces both sides for a client of %s", async (protocol) => {
  const box = sandbox();
  const port = String(freePort());
  const env = { MCPCMD_SERVE_TOKEN: "a-token-for-this-test" };
  const gateway = box.start(["serve", "demo", "--http", port, "--trace", "http.jsonl"], { env });
  const url = `http://127.0.0.1:${port}/mcp`;
  await until(() => fetch(url).catch(() => undefined));
  const add = ["add", "a=2", "b=3", "--protocol", protocol];
  const header = ["--header", `Authorization=Bearer ${env.MCPCMD_SERVE_TOKEN}`];
  expect((await box.run(["tools", "call", url, ...add, ...header])).code).toBe(0);
  gateway.kill();
  await gateway.exited;
  const addThroughServe = (...args) =>
    box.run(["tools", "call", "-", ...add, "--", binary, "serve", ...args]);
  await addThroughServe("demo", "--trace", box.path("stdio.jsonl"));

  for (const name of ["http.jsonl", "stdio.jsonl"]) {
    const calls = entriesOf(box, name).filter(
      ({ message }) => message?.method === "tools/call" || message?.result?.content,
    );
    expect(calls.map(({ type, server = "client" }) => `${type} ${server}`)).toEqual([
      "received client",
      "sent demo",
      "received demo",
      "sent client",
    ]);
    expect(box.read(name)).not.toContain(env.MCPCMD_SERVE_TOKEN);
    const { json } = await addThroughServe("--replay", box.path(name));
    expect(json.data.structuredContent).toEqual({ sum: 5 });
  }
});

describe("serve --replay", () => {
  const line = (type, message, server = "s") => JSON.stringify({ type, server, connection: "1", message });
  const exchange = (id, method, params, response) => [
    line("sent", { id, method, params }),
    line("received", { id, ...response }),
  ];
  const call = (id, args, text) =>
    exchange(
      id,
      "tools/call",
      { name: "next", arguments: args },
      { result: { content: [{ type: "text", text }] } },
    );
  const recorded = [
    ...exchange(
      1,
      "tools/list",
      {},
      { result: { tools: [{ name: "next", inputSchema: { type: "object" } }] } },
    ),
    ...call(2, { a: 1, b: 2 }, "first"),
    ...call(3, {}, "other"),
    ...call(4, { a: 1, b: 2 }, "second"),
    ...exchange(
      5,
      "tools/call",
      { name: "next", arguments: { a: 0 } },
      { error: { code: -32000, message: "No." } },
    ),
  ];

  test.each(["2025-11-25", "2026-07-28"])(
    "matches in any order, and repeats in order (%s)",
    async (protocol) => {
      const box = sandbox();
      box.write("t.jsonl", `\uFEFF${recorded.join("\r\n\r\n// a comment\r\n")}`);
      box.configure({ mock: replay(box.path("t.jsonl")) });
      const same = ["next", { b: 2, a: 1 }];
      box.write("calls", batchOf(["next", {}], same, same, same, ["next", { a: 0 }], ["next", { a: 9 }]));
      const { stdout } = await box.run([
        "tools",
        "batch",
        "mock",
        "--input-file",
        "calls",
        "--keep-going",
        "--protocol",
        protocol,
      ]);
      const answers = stdout
        .trim()
        .split("\n")
        .map((text) => JSON.parse(text));
      expect(answers.slice(0, 4).map(({ data }) => data.content[0].text)).toEqual([
        "other",
        "first",
        "second",
        "second",
      ]);
      expect(answers[4].error.rpc.code).toBe(-32000);
      expect(answers[5].error.message).toContain(
        'The trace has no answer to tools/call {"arguments":{"a":9},"name":"next"}',
      );
    },
  );

  test.each(["modern", "task"])(
    "gives the final result of a call that took several requests (%s)",
    async (way) => {
      const box = sandbox();
      box.configure({ s: fixture("asking", way), mock: replay(box.path("t.jsonl")) });
      const request = ["tools/call", '{"name": "ask", "arguments": {"method": "roots/list"}}'];
      const live = await box.run(["request", "s", ...request, "--root", ".", "--trace", "t.jsonl"]);
      const replayed = await box.run(["request", "mock", ...request]);
      expect(replayed.json.data.structuredContent).toEqual(live.json.data.structuredContent);
    },
  );

  test.each([
    [recorded[2].slice(0, 40), "t.jsonl:2: The line is not valid JSON"],
    ['{"type": "snet"}', 't.jsonl:2: The line needs a "type"'],
    [line("received", { id: 1, reslt: {} }), 't.jsonl:2: The line needs a "message"'],
    [line("sent", { id: 1, method: "ping" }, "other"), "holds the servers s, other. Name the one"],
  ])("reports %s", async (text, message) => {
    const box = sandbox();
    box.write("t.jsonl", `${recorded[0]}\n${text}`);
    const { code, stderr } = await box.run(["serve", "--replay", "t.jsonl"]);
    expect(stderr).toContain(message);
    expect(code).toBe(2);
  });
});
