import { expect, spyOn, test } from "bun:test";
import * as fs from "node:fs";
import { pipelineAction } from "../../src/actions/pipeline/action.ts";
import { ResumableRun } from "../../src/actions/pipeline/journal/resumable-run.ts";
import { loadPipeline } from "../../src/actions/pipeline/load.ts";
import { createEnvironment } from "../../src/base/environment.ts";
import { sandbox } from "../support/sandbox.ts";

/** Runs the steps, each of which adds to the file `log`, and gives what that held at each sync of the journal. */
async function logAtEachSync(steps) {
  const user = sandbox();
  const environment = createEnvironment({ cwd: user.cwd, stateDir: user.path("state"), variables: user.env });
  user.write("log", "");
  const pipeline = loadPipeline(user.write("p.yaml", { steps }), environment);
  const seen = [];
  using _ = spyOn(fs, "fsyncSync").mockImplementation((descriptor) => {
    seen.push(fs.fstatSync(descriptor).isDirectory() ? "folder" : user.read("log"));
  });
  const runtime = { environment, defer() {}, userCode: async () => ({ use: (_, __, work) => work() }) };
  const resumable = ResumableRun.create({}, {}, environment);
  await pipelineAction(pipeline, runtime).run({}, { signal: environment.signal, resumable });
  return seen;
}

const add = (text, more) => ({
  type: "program",
  command: "sh",
  args: ["-c", `printf ${text} >> log`],
  ...more,
});

test("a write starts only after a sync, and a read needs none", async () => {
  const steps = [add("r", { read_only: true }), add("a"), add("r", { read_only: true }), add("b")];
  expect(await logAtEachSync(steps)).toEqual(["r", "folder", "rar"]);
});

test("writes that start together share a sync", async () => {
  expect(await logAtEachSync([add("a", { for_each: [1, 2, 3], concurrency: 3 })])).toEqual(["", "folder"]);
});
