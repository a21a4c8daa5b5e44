import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { createEnvironment } from "../../src/base/environment.ts";
import { Registry } from "../../src/registry/registry.ts";
import { sandbox } from "../support/sandbox.ts";

/** The ID of the server that a tool call to `db` reaches, and the notices on the way. */
async function callWith(makeStub) {
  const user = sandbox();
  user.write("~/.claude.json", { mcpServers: { db: { command: "x" } } });
  mkdirSync(user.path(".claude"));
  for (const name of [".mcp.json", "../.mcp.json", ".claude/settings.json"]) makeStub(user, name);
  const notices = [];
  const { home, cwd } = user;
  const environment = createEnvironment({ home, cwd, variables: {}, notice: (text) => notices.push(text) });
  const connect = async (server) => (await server.resolve()) && server.id;
  return { id: await new Registry(environment).firstToConnect("db", connect, "call"), notices };
}

test.each([
  ["the null device", (user, name) => symlinkSync("/dev/null", user.path(name))],
  ["an empty, read-only file", (user, name) => chmodSync(user.write(name, ""), 0o444)],
])("%s, as an agent's sandbox leaves it, counts as no file", async (_, makeStub) => {
  expect(await callWith(makeStub)).toEqual({ id: "claude-code:user/db", notices: [] });
});

test("an empty file that a failed command left still holds a call back", async () => {
  await expect(callWith((user, name) => user.write(name, ""))).rejects.toThrow('has no "mcpServers"');
});
