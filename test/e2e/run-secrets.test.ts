import { expect, test } from "bun:test";
import { tryExtension } from "../support/extensions.ts";
import { sandbox } from "../support/sandbox.ts";
import { fixture } from "../support/servers.ts";
import { ticket, trackerUser } from "../support/tickets.ts";

const SECRET = "correct-horse-9";
const whoami = { type: "mcp", server: "tracker", tool: "whoami", output_var: "me" };
const shell = (script, more) => ({ type: "program", command: "sh", args: ["-c", script], ...more });
const fail = shell("exit 1");

function expectHidden({ stdout, stderr }) {
  expect(stdout + stderr).toContain("[REDACTED]");
  expect(stdout + stderr).not.toContain(SECRET);
}

test.each([
  ["an earlier step", { steps: [whoami, fail] }],
  ["a finally step", { steps: [fail], finally: [whoami] }],
  ["a run whose output fails", { steps: [whoami], output: "{me.name}" }],
])("a server's secret is hidden in the results of %s", async (_, pipeline) => {
  expectHidden(await trackerUser("", { API_TOKEN: SECRET }).runPipeline(pipeline));
});

test("a server's secret is hidden in a program's stderr", async () => {
  const user = trackerUser("", { API_TOKEN: SECRET });
  user.save({ steps: [whoami, shell("cat >&2", { input: "{me}" })] });
  expectHidden(await user.run(["run", "p.yaml"]));
});

test("a failed run hides the secrets of variables, flags and programs, and keeps other results", async () => {
  const user = trackerUser();
  const echo = { type: "prompt", provider: "mock", prompt: "{env.API_TOKEN}" };
  expectHidden(await user.runPipeline({ steps: [echo, fail] }, [], { env: { API_TOKEN: SECRET } }));
  const failed = await user.runPipeline({ steps: [ticket("{token}"), ticket("b"), fail] }, [
    "--token",
    SECRET,
  ]);
  expectHidden(failed);
  expect(failed.json.data.steps[1].result).toEqual({ id: 2, title: "b" });
  expectHidden(
    await user.runPipeline({ steps: [shell("printenv API_TOKEN", { env: { API_TOKEN: SECRET } }), fail] }),
  );
});

test("a secret inside a flag's list, object or connection string is hidden too", async () => {
  for (const [flag, type, value] of [
    ["--token", "list", SECRET],
    ["--login", "json", JSON.stringify({ apiToken: SECRET })],
    ["--db", "string", `postgres://ada:${SECRET}@db/app`],
  ]) {
    const steps = [shell("cat", { input: "{x}" }), fail];
    expectHidden(
      await trackerUser().runPipeline({ arguments: [{ flag, type, variable: "x" }], steps }, [flag, value]),
    );
  }
});

test("a connection string stays out of the journal, and is passed again", async () => {
  const user = trackerUser("refuse");
  const db = `postgres://ada:${SECRET}@db/app`;
  const { runId } = (await user.runPipeline({ steps: [ticket("{db}")] }, ["--db", db])).json.error;
  expectHidden({ stdout: user.read(user.journals()[0]).replaceAll(/ \w+ --db\]/g, "]"), stderr: "" });
  await user.run(["run", "p.yaml", "--db", db, "--resume", runId]);
  expect(user.titles()).toEqual([db, db]);
});

test.each([
  ["--token", "list", [SECRET, `other-${SECRET}`], [SECRET, `other-${SECRET}`]],
  ["--login", "json", [`{"a":{"apiToken":"${SECRET}"}}`], { a: { apiToken: SECRET } }],
])("a secret inside %s stays out of the journal, and is passed again", async (flag, type, values, sent) => {
  const user = trackerUser("ok,refuse");
  const flags = values.flatMap((value) => [flag, value]);
  const pipeline = { arguments: [{ flag, type, variable: "x" }], steps: [ticket("{x}"), ticket("{x}")] };
  const { runId } = (await user.runPipeline(pipeline, flags)).json.error;
  expect(user.read(user.journals()[0])).not.toContain(SECRET);
  expect((await user.resume(runId)).stderr).toContain(`needs ${flag}, whose value`);
  expect((await user.run(["run", "p.yaml", ...flags, "--resume", runId])).code).toBe(0);
  expect(user.titles().map((title) => JSON.parse(title))).toEqual([sent, sent, sent]);
});

test("a secret flag stays out of a plan, a log and a mock", async () => {
  const user = trackerUser();
  const pipeline = { steps: [{ type: "program", command: "echo", args: ["{token}"] }], output: "done" };
  user.save(pipeline);
  for (const flag of ["--dry-run", "--verbose"])
    expectHidden(await user.run(["run", "p.yaml", "--token", SECRET, flag]));
  await user.run(["run", "p.yaml", "--token", SECRET, "--record"]);
  expectHidden({ stdout: user.read("p.mocks.json"), stderr: "" });
  expect((await user.run(["run", "p.yaml", "--token", "another-one", "--mock"])).stdout).toBe("done\n");
});

test("a declared command hides its servers' secrets when its transform fails, and in its mocks", async () => {
  const user = trackerUser("", { API_TOKEN: SECRET });
  const commands = {
    call: { mcpCall: { backend: "tracker", tool: "whoami" }, transform: "fail.mjs" },
    job: { pipeline: "job.yaml", transform: "fail.mjs" },
  };
  const files = {
    "fail.mjs": "export default ({ upstream }) => { throw new Error(upstream.stdout) };",
    "job.yaml": JSON.stringify({ steps: [whoami] }),
  };
  const run = tryExtension(user, commands, { files });
  delete user.env.MCPCMD_EXT;
  await user.run(["ext", "add", "--link", "x"]);
  for (const name of ["call", "job"]) expectHidden(await run(name, "--json", "--record"));
  expectHidden({ stdout: user.read("x/mcpcmd-extension.json"), stderr: "" });
});

test("--result hides a server's secret in the text that its error quotes", async () => {
  const user = sandbox();
  user.configure({ s: { ...fixture("records"), env: { LOG: user.path("log"), API_TOKEN: SECRET } } });
  expectHidden(
    await user.run(["tools", "call", "s", "variable", "name=API_TOKEN", "--result", "structured"]),
  );
});
