import { expect, test } from "bun:test";
import { tryExtension } from "../support/extensions.ts";
import { startGateway } from "../support/gateway.ts";
import { atEnd, sandbox, until } from "../support/sandbox.ts";
import { filesystem } from "../support/servers.ts";
import { ticket, trackerUser } from "../support/tickets.ts";

test.each(["servers", "providers"])("%s add names the folder that it records", async (group) => {
  const user = sandbox();
  const add = async (name, path) =>
    (await user.run([group, "add", name, "--pretty", "--", "ls", path])).stdout;
  expect(await add("here", ".")).toStartWith(`Added here. It always starts in ${user.cwd}.`);
  expect(await add("there", "/")).not.toContain("starts in");
});

test("servers remove names the host's file that defines the server", async () => {
  const user = sandbox();
  const path = user.write("~/.cursor/mcp.json", { mcpServers: { notes: { command: "true" } } });
  for (const reference of ["notes", "cursor:user/notes"]) {
    const { error } = (await user.run(["servers", "remove", reference])).json;
    expect(error).toEqual({ code: "SERVER_NOT_FOUND", message: expect.stringContaining(`from ${path}.`) });
  }
});

test("long choices stand in a flag's description", async () => {
  const user = sandbox();
  expect((await user.run(["help", "servers", "add"])).stdout).toMatch(/^ {2}--auth TYPE {2,35}How.*bearer/m);
  const options = [
    { name: "region", type: "string", choices: ["north", "south"].map((way) => way.repeat(4)) },
  ];
  const run = tryExtension(user, { a: { options, mcpCall: { backend: "demo", tool: "echo" } } });
  expect((await run("a", "--help")).stdout).toMatch(/--region STRING +\(one of northnorth/);
});

test.each([
  ["lint", "--read-only", ["demo"]],
  ["tools list", "--read-only", ["demo"]],
  ["types", "--compact", ["demo"]],
  ["help", "--compact", []],
  ["help", "--pretty", []],
])("%s takes %s, which changes nothing, and does not list it", async (command, flag, operands) => {
  const [user, words] = [sandbox(), command.split(" ")];
  expect((await user.run([...words, ...operands, flag])).code).toBe(0);
  expect((await user.run(["help", ...words])).stdout).not.toContain(`\n  ${flag} `);
});

test("help lists a flag with the effect that it has on that command", async () => {
  const page = async (...path) => (await sandbox().run(["help", ...path])).stdout;
  expect(await page("run")).toMatch(/--max-inline \S+ +With --compact/);
  expect(await page("tasks", "cancel")).toContain("\n  --read-only ");
});

test.each([
  ["for_each without a list", { for_each: "{first}" }],
  ["an unclear when", { when: "{first}" }],
  ["a missing field", { arguments: { title: "{first.name}" } }],
  ["an unknown argument", { arguments: { titel: "b" } }],
])("%s needs an edit, so no resume is suggested", async (_, mistake) => {
  const tool = "find_ticket";
  const steps = [ticket("a", { tool, output_var: "first" }), ticket("b", { tool, ...mistake })];
  const { json, stderr } = await trackerUser().runPipeline({ steps });
  expect(json.error.finished).toEqual(["first"]);
  expect(stderr).not.toContain("--resume");
});

test("a gateway without its token is answered with the header, and no login", async () => {
  const user = sandbox();
  const { url, token } = await startGateway(user, ["demo"]);
  const { error } = (await user.run(["tools", "list", url])).json;
  expect([error.code, error.remediation]).toEqual(["AUTH_REQUIRED", undefined]);
  const header = /--header '(.+)'/.exec(error.message)[1].replace("TOKEN", token);
  expect((await user.run(["tools", "list", url, "--header", header])).code).toBe(0);
  user.configure({ gateway: { url } });
  expect((await user.run(["tools", "list", "gateway"])).stderr).toContain('"headers" in its definition');
});

test("a 401 that points to no metadata is answered with both the login and the header", async () => {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => new Response("", { status: 401 }),
  });
  atEnd(() => server.stop(true));
  expect((await sandbox().run(["tools", "list", server.url.href])).stderr).toMatch(/--header.*auth login/s);
});

test("serve reports each --allow glob that matches no tool", async () => {
  const { stderr } = await startGateway(sandbox(), ["demo", "--allow", "demo__add,ech?,typo*"]);
  await until(() => stderr().includes("typo*"));
  expect(stderr().match(/--allow .*/g)).toEqual(['--allow "typo*" matches no tool that can be served.']);
});

test("a misplaced switch in a pair is refused as such, with advice that works", async () => {
  const user = sandbox();
  user.configure({ files: filesystem(user.cwd) });
  const pairs = [`path=${user.write("a.md", "a")}`, "edits.0.oldText=a", "edits.0.newText=b"];
  const edit = (...more) => user.run(["tools", "call", "files", "edit_file", ...pairs, ...more]);
  for (const pair of ["edits.0.dryRun=true", "edits.0.dryRun=yes"])
    expect((await edit(pair)).stderr).toContain('"dryRun" is an argument of the tool itself');
  expect(user.read("a.md")).toBe("a");
  expect((await edit("edits.0.dryRun:=true", "edits.0.newtext=c", "--unchecked")).code).toBe(0);
});

test("lint counts one tool as one", async () => {
  const { stdout } = await sandbox().shell("mcpcmd lint - --pretty -- mcpcmd serve demo --allow add");
  expect(stdout).toContain("1 tool takes about");
});

test("--record gives one notice for a file", async () => {
  const user = trackerUser();
  const record = async () =>
    (await user.runPipeline({ steps: [ticket("a"), ticket("b", { name: "second" })] }, ["--record"])).stderr;
  expect(await record()).toBe(`Recorded 2 answers in ${user.path("p.mocks.json")}.\n`);
  expect(await record()).toEndWith("p.mocks.json, in place of earlier ones.\n");
});

test("test runs the pipelines in and below a folder, and refuses one without any", async () => {
  const user = trackerUser();
  for (const name of ["b.yaml", "a/c.YML", ".hidden.yaml", "node_modules/d.yaml", "empty/notes.txt"])
    user.save({ steps: [ticket("a", { expect: { title: "a" } })] }, `tests/${name}`);
  expect((await user.run(["test", "tests"])).stdout).toBe(
    "✓ tests/a/c.YML\n✓ tests/b.yaml\n2 of 2 passed.\n",
  );
  const { code, stderr } = await user.run(["test", "tests/empty"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("There is no pipeline file in")]);
});

test("--answer refuses a key that is given twice", async () => {
  const { json } = await sandbox().run(["tools", "list", "demo", "--answer", '{"a": 1, "a": 2}']);
  expect(json.error.message).toContain('--answer has the key "a" twice');
});
