import { expect, test } from "bun:test";
import { createEnvironment } from "../../src/base/environment.ts";
import { Registry } from "../../src/registry/registry.ts";
import { sandbox } from "../support/sandbox.ts";

async function lookUpThrice({ home, cwd }, name) {
  const [notices, reads] = [[], []];
  const listeners = { notice: (text) => notices.push(text), debug: (text) => reads.push(text) };
  const registry = new Registry(createEnvironment({ home, cwd, variables: {}, ...listeners }));
  for (let count = 0; count < 3; count++) {
    const server = await registry.firstToConnect(name, async (each) => each, "call");
    await server.resolve();
    server.checkCall?.("read", true);
  }
  return { notices, reads };
}

test("a host's file is read once for an own server", async () => {
  const user = sandbox();
  user.configure({ db: { command: "x" } });
  const path = user.write("~/.lmstudio/mcp.json", { mcpServers: { db: { command: "x" } } });
  expect((await lookUpThrice(user, "db")).reads.filter((text) => text.endsWith(path))).toHaveLength(1);
});

test("each notice is given once", async () => {
  const user = sandbox();
  user.write("~/.mcp-cli/config.json", "{ broken");
  user.write("~/.cursor/mcp.json", { mcpServers: { db: { command: "x", env: { KEY: "${UNSET}" } } } });
  user.write(".vscode/mcp.json", { servers: { db: { command: "other" } } });
  expect((await lookUpThrice(user, "db")).notices).toEqual([
    expect.stringContaining("Passing over a broken file."),
    expect.stringContaining("env.KEY is left out"),
    expect.stringContaining('This project has a different "db"'),
  ]);
});
