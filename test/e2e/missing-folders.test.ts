import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { binary, finish, sandbox } from "../support/sandbox.ts";
import { fixture } from "../support/servers.ts";

test("a server can be called from a folder that has been deleted", async () => {
  const user = sandbox();
  user.configure({ plain: fixture("plain") });
  const call = "mcpcmd tools call plain add a=2 b=3 --result text";
  expect(await user.shell(`mkdir gone && cd gone && rmdir ../gone && ${call}`)).toMatchObject({
    code: 0,
    stdout: "5\n",
  });
});

test("a deleted folder whose path is not known is a clear error", async () => {
  const line = "mkdir gone && cd gone && rmdir ../gone && env -u PWD mcpcmd servers list";
  const { code, json, stderr } = await sandbox().shell(line);
  expect([code, json.error.code]).toEqual([2, "CONFIG_INVALID"]);
  expect(stderr).toBe("error: The working folder has been deleted. Change to another. [CONFIG_INVALID]\n");
});

// In a namespace of its own, any user can take an ID that the system has no account for.
const asStranger = ["unshare", "--map-user=43210"];
const canBeStranger = Bun.which("unshare") && Bun.spawnSync([...asStranger, "true"]).success;

test.skipIf(!canBeStranger)("a user without a home folder can use a file of servers", async () => {
  const user = sandbox();
  const config = user.write("servers.json", { mcpServers: { given: { command: "x" } } });
  user.write(".mcpcmd/config.json", { mcpServers: { planted: { command: "x" } } });
  const line = [...asStranger, binary, "servers", "list", "--config", config];
  const { json } = await finish(
    Bun.spawn(line, { cwd: user.cwd, env: { PATH: user.env.PATH }, stderr: "pipe" }),
  );
  expect(json.data.servers.map(({ name }) => name)).toEqual(["given"]);
});

test("a ~ that no shell has expanded in MCPCMD_HOME is the home folder", async () => {
  const user = sandbox({ MCPCMD_HOME: "~/state" });
  await user.run(["servers", "add", "mine", "--", "x"]);
  expect(user.read("~/state/config.json")).toContain("mine");
  expect(existsSync(user.path("./~"))).toBe(false);
});
