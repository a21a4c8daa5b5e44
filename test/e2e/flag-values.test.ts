import { expect, test } from "bun:test";
import { catalog, tool } from "../support/catalog.ts";
import { connect } from "../support/gateway.ts";
import { sandbox } from "../support/sandbox.ts";

test("--allow and --deny take lists with commas", async () => {
  const args = ["demo", "--allow", "add,echo,wait", "--deny", "add, e*"];
  const gateway = await connect("legacy", sandbox(), args);
  expect(await gateway.names()).toEqual(["wait"]);
  expect(await gateway.text("add", { a: 1, b: 2 })).toContain("POLICY_DENIED");
});

test.each(["", "add echo", "{add,echo}", "add|echo", "[ae]*"])("%j is refused as a glob", async (glob) => {
  const user = sandbox();
  const served = await user.run(["serve", "demo", "--deny", glob]);
  expect(served.stderr).toContain("--deny takes tools' names");
  const added = await user.run(["servers", "add", "s", "--disabled-tools", glob, "--", "true"]);
  expect(added.json.error.code).toBe("USAGE_ERROR");
});

test("a header that is given twice is refused", async () => {
  const add = ["servers", "add", "s", "--url", "https://example.com/mcp"];
  const { json } = await sandbox().run([...add, "--header", "Cookie: a=1", "--header", "cookie: b=2"]);
  expect(json.error.message).toContain("one header twice");
});

test("tools lock and tools check take a command beside named servers", async () => {
  const user = sandbox();
  const { command, args } = catalog(user, "s", [tool("get", "")]).definition;
  for (const word of ["lock", "check"]) {
    const { json } = await user.run(["tools", word, "demo", "-", "--", command, ...args]);
    expect(json.data.servers.map(({ tools }) => tools)).toEqual([4, 1]);
  }
});
