import { expect, test } from "bun:test";
import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { ticket, trackerUser } from "../support/tickets.ts";

// A journal that is older than a week is deleted, so it is dated before the boot only on a younger machine.
const wasBootedThisWeek = uptime() < 6 * 24 * 60 * 60;

/** Runs a pipeline that fails at its end, and leaves the journal's first lines, as a power cut may. */
async function cutOff(code, change) {
  const user = trackerUser("refuse");
  user.write("f.mjs", "export default () => 1;");
  const { runId } = (await user.runPipeline({ steps: [code, ticket("a")] })).json.error;
  const [journal] = user.journals();
  const [header, owner] = readFileSync(journal, "utf8").split("\n");
  writeFileSync(journal, `${header}\n${owner}\n`);
  change?.(journal);
  return (...flags) => user.resume(runId, flags);
}

const code = { type: "code", code_file: "f.mjs" };

function endBoot(journal) {
  const beforeBoot = Date.now() / 1000 - uptime() - 60;
  if (wasBootedThisWeek) utimesSync(journal, beforeBoot, beforeBoot);
  else writeFileSync(journal, readFileSync(journal, "utf8").replace('"host":"', '"host":"other-'));
}

test("after a power cut, code that may write runs again only when the user says so", async () => {
  const resume = await cutOff(code, endBoot);
  for (const _ of ["first", "again"])
    expect((await resume()).json.error).toMatchObject({
      code: "INPUT_REQUIRED",
      unknown: [expect.stringContaining("code step")],
    });
  expect((await resume("--unknown", "repeat")).code).toBe(0);
});

test("nothing is asked about read-only code, or after a kill", async () => {
  for (const resume of [await cutOff({ ...code, read_only: true }, endBoot), await cutOff(code)])
    expect((await resume()).code).toBe(0);
});
