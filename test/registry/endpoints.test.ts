import { expect, test } from "bun:test";
import { delimiter } from "node:path";
import { createEnvironment } from "../../src/base/environment.ts";
import { Registry } from "../../src/registry/registry.ts";
import { sandbox } from "../support/sandbox.ts";

async function resolveOn(platform, { home, cwd }, variables) {
  const registry = new Registry(createEnvironment({ platform, home, cwd, variables }));
  return (await registry.find("server")).resolve();
}

test("on Windows, VS Code's PATH is added to the inherited Path", async () => {
  const user = sandbox();
  const server = { command: "x", env: { PATH: "more" } };
  user.write("~/AppData/Roaming/Code/User/mcp.json", { servers: { server } });
  const { env } = await resolveOn("win32", user, { Path: "usual" });
  expect(env).toEqual({ PATH: `usual${delimiter}more` });
});

test("a variable's name has any case on Windows, and only there", async () => {
  const user = sandbox();
  user.configure({ server: { command: "x", args: ["${LocalAppData}"], envVars: ["api_key"] } });
  const variables = { LOCALAPPDATA: "local", API_KEY: "key" };
  expect(await resolveOn("win32", user, variables)).toMatchObject({
    args: ["local"],
    env: { api_key: "key" },
  });
  await expect(resolveOn("linux", user, variables)).rejects.toThrow("The variable LocalAppData is not set.");
});

test("on Windows, a definition's Path replaces the inherited PATH", async () => {
  const user = sandbox();
  user.configure({ server: { command: "x", env: { Path: "own" } } });
  expect((await resolveOn("win32", user, { PATH: "usual" })).env).toEqual({ Path: "own" });
  expect((await resolveOn("linux", user, { PATH: "usual" })).env).toEqual({ PATH: "usual", Path: "own" });
});

test("a variable that is named like an object's method is not set", async () => {
  const user = sandbox();
  user.configure({ server: { command: "x", args: ["${constructor}"] } });
  await expect(resolveOn("linux", user, {})).rejects.toThrow("The variable constructor is not set.");
});

test("an Authorization header comes before the URL's login, and is not joined to it", async () => {
  const user = sandbox();
  user.configure({
    server: { url: "https://me:pw@example.com/mcp", headers: { authorization: "Bearer t" } },
  });
  expect((await resolveOn("linux", user, {})).headers).toEqual({ authorization: "Bearer t" });
});

test("a URL that was pasted with spaces around it is used without them", async () => {
  const user = sandbox();
  user.configure({ server: { url: " https://example.com/mcp " } });
  expect((await resolveOn("linux", user, {})).url).toBe("https://example.com/mcp");
});
