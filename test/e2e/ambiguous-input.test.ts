import { expect, test } from "bun:test";
import { catalog, tool } from "../support/catalog.ts";
import { tryExtension } from "../support/extensions.ts";
import { finish, sandbox } from "../support/sandbox.ts";

const properties = { filter: { type: "object" }, list: { type: "array" }, note: { type: "string" } };
const user = sandbox();
const server = catalog(user, "s", [tool("put", "", { inputSchema: { type: "object", properties } })]);
user.configure({ s: server.definition });
const call = ["tools", "call", "s", "put"];
const twice = '{"dry": true, "dry": false}';
const whole = `{"filter": ${twice}}`;

test.each([
  ["--input", [...call, "--input", whole]],
  ["a file with comments", [...call, "--input-file", user.write("a.json", `// a "note\n${whole}`)]],
  ["stdin", call, whole],
  ["key:=json", [...call, `filter:=${twice}`]],
  ["key=json", [...call, `filter=${twice}`]],
  ["a batch line", ["tools", "batch", "s"], `{"tool": "put", "arguments": ${whole}}`],
  ["a request", ["request", "s", "tools/call", `{"name": "put", "arguments": ${whole}}`]],
])("a key that is there twice is refused in %s", async (_, args, stdin = "") => {
  expect((await user.run(args, { stdin })).json.error).toMatchObject({
    code: "INVALID_JSON_INPUT",
    message: expect.stringContaining('the key "dry" twice'),
  });
  expect(server.log("call")).toEqual([]);
});

test("a key that is there twice is refused in a command's JSON option", async () => {
  const put = { options: [{ name: "--filter", type: "json" }], upstream: "true" };
  const { stderr } = await tryExtension(sandbox(), { put })("put", "--filter", twice);
  expect(stderr).toContain('--filter has the key "dry" twice');
});

test("text that only looks like such JSON is sent", async () => {
  const { stdout } = await user.run(["tools", "call", "demo", "echo", `message=${twice}`, "--result=text"]);
  expect(stdout).toBe(`${twice}\n`);
});

test("a call with pairs leaves a loop its lines of JSON", async () => {
  const rows = '{"id":1}\n{"id":2}\n';
  user.write("rows.jsonl", rows);
  const loop = 'while read -r row; do mcpcmd tools call demo echo "message=$row" --result text; done';
  expect((await user.shell(`cat rows.jsonl | ${loop}; ${loop} < rows.jsonl`)).stdout).toBe(rows + rows);
});

test("a call with pairs does not wait for an idle pipe", async () => {
  const child = user.start(["tools", "call", "demo", "add", "a=2", "b=3", "--result=text"], {
    stdin: "pipe",
  });
  expect(await finish(child)).toMatchObject({ code: 0, stdout: "5\n", stderr: "" });
});
