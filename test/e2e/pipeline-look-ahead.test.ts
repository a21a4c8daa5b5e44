import { expect, test } from "bun:test";
import { everything } from "../support/servers.ts";
import { ticket, trackerUser } from "../support/tickets.ts";

const find = ticket("a", { tool: "find_ticket", output_var: "found" });

test("a field that the output misses in a flag, the input or a loop stops the run before its first step", async () => {
  const user = trackerUser();
  const flags = ["--who", '{"name":"Ada"}'];
  const pipeline = { arguments: [{ flag: "--who", type: "json" }], steps: [find], output: "{who.nme}" };
  for (const more of [[], ["--dry-run"]])
    expect((await user.runPipeline(pipeline, [...flags, ...more])).json.error.message).toMatch(
      /p.yaml:\d+: output: \{who\} has no field "nme".*Did you mean "name"/,
    );
  const { json } = await user.runPipeline({ steps: [find], output: "{input.id}" }, [], { stdin: "{}" });
  expect(json.error.message).toContain('{input} has no field "id"');
  const loop = ticket("{item}", { for_each: ["a"], output_var: "all" });
  expect((await user.runPipeline({ steps: [loop], output: "{all.id}" })).json.error).toMatchObject({
    code: "CONFIG_INVALID",
    message: expect.stringContaining("{all.0.id}"),
  });
  expect([user.calls(), user.journals()]).toEqual([[], []]);
});

test("a field that is missing from an earlier result stops the run before its first write", async () => {
  const user = trackerUser();
  for (const pipeline of [
    { steps: [find, ticket("b")], output: "{found.titel}" },
    { steps: [find, ticket("b"), ticket("{found.titel}")] },
  ]) {
    const { error } = (await user.runPipeline(pipeline)).json;
    expect(error.message).toMatch(/Stopped before the first write.*Did you mean "title"/);
    expect(error.runId).toBeUndefined();
  }
  expect(user.titles()).toEqual(["a", "a"]);
});

test("a field that a tool's output schema rules out stops the run before its first write", async () => {
  const user = trackerUser();
  user.configure({ tracker: user.tracker, everything });
  const weather = {
    type: "mcp",
    server: "everything",
    tool: "get-structured-content",
    output_var: "weather",
  };
  const steps = [ticket("a"), { ...weather, arguments: { location: "Chicago" } }];
  expect((await user.runPipeline({ steps, output: "{weather.humidty}" })).json.error.message).toMatch(
    /Stopped before the first write.*Did you mean "humidity"/,
  );
  expect(user.calls()).toEqual([]);
  expect((await user.runPipeline({ steps, output: "{weather.humidity}" })).json.data.output).toBeNumber();
});

test("a field that may never be read, or whose variable is set again, stops nothing", async () => {
  const steps = [
    { type: "prompt", provider: "mock", prompt: "{}", output_var: "x" },
    ticket("a"),
    ticket("{x.id}", { when: false }),
    ticket("{x.id}", { for_each: [] }),
    ticket("{x.id}", { on_error: "continue" }),
    ticket("b", { output_var: "x" }),
  ];
  expect((await trackerUser().runPipeline({ steps, output: "{x.title}" })).json.data.output).toBe("b");
});

test("an output that fails after the writes offers no resume, which would fail again", async () => {
  const { json } = await trackerUser().runPipeline({
    steps: [ticket("a", { output_var: "x" })],
    output: "{x.no}",
  });
  expect([json.error.runId, json.data.steps[0].result.id]).toEqual([undefined, 1]);
});

test("finally cannot replace a result that is named error", async () => {
  const pipeline = { steps: [ticket("a", { output_var: "error" })], finally: [find], output: "{error}" };
  expect((await trackerUser().runPipeline(pipeline)).json.error?.code).toBe("CONFIG_INVALID");
});

test("a pipeline under finally runs after the check has failed", async () => {
  const user = trackerUser();
  user.save({ steps: [ticket("complaint")] }, "complain.yaml");
  const steps = [ticket("a"), ticket("b", { tool: "create_tickte" })];
  await user.runPipeline({ steps, finally: [{ type: "tool", tool: "complain" }] });
  expect(user.titles()).toEqual(["complaint"]);
});

test("an absent flag cannot shorten a write's text by way of another pipeline or a loop", async () => {
  const user = trackerUser();
  user.save({ steps: [ticket("{path}")] }, "inner.yaml");
  for (const step of [
    { type: "tool", tool: "inner", arguments: { path: "/data/{id}" } },
    ticket("{item}", { for_each: ["/data/{id}"] }),
  ]) {
    const { json } = await user.runPipeline({
      arguments: [{ flag: "--id", required: false }],
      steps: [step],
    });
    expect(json.error?.message).toContain("whose flag is absent");
  }
  expect(user.calls()).toEqual([]);
});

test("expect checks a schema with exact numbers and long texts", async () => {
  const user = trackerUser();
  const schema = { properties: { n: { type: "integer" }, text: { pattern: "^a+$" } } };
  const check = (text) =>
    user.runPipeline({
      steps: [
        {
          type: "prompt",
          provider: "mock",
          prompt: `{"n":12345678901234567890,"text":"${text}"}`,
          expect: { schema },
        },
      ],
    });
  expect((await check("a".repeat(20_000))).code).toBe(0);
  expect((await check("b".repeat(20_000))).json.error.message).toContain("#/text");
});

test("a pipeline's help names it in the usage line", async () => {
  const user = trackerUser();
  user.save({ steps: [] }, "my job.yaml");
  const { stdout } = await user.run(["run", "my job.yaml", "--help"]);
  expect(stdout).toContain("mcpcmd run 'my job.yaml'");
  expect(stdout).not.toContain("[pipeline]");
});
