import { expect, spyOn, test } from "bun:test";
import * as fs from "node:fs";
import { Journal } from "../../src/actions/pipeline/journal/journal.ts";
import { JournalFile } from "../../src/actions/pipeline/journal/journal-file.ts";
import { createEnvironment } from "../../src/base/environment.ts";
import { sandbox } from "../support/sandbox.ts";

test("a write starts only once its entry is on the disk, and a read waits for no disk", async () => {
  const stateDir = sandbox().path("state");
  const file = new JournalFile(createEnvironment({ stateDir, variables: {} }), {});
  const synced = [];
  using _ = spyOn(fs, "fsyncSync").mockImplementation((descriptor) => {
    const isFolder = fs.fstatSync(descriptor).isDirectory();
    synced.push(isFolder ? "folder" : file.read().entries.at(-1).started.label);
  });
  file.open({});
  const journal = new Journal(file);
  await journal.once("/0", async () => "read");
  expect(synced).toEqual([]);
  for (const label of ["first", "second"]) {
    await journal.once(`/${label}`, async (begin) => {
      begin({ label, isIdempotent: false });
      return synced.push("sent");
    });
  }
  file.remove();
  expect(synced).toEqual(["first", "folder", "sent", "second", "sent"]);
});
