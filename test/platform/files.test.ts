import { expect, test } from "bun:test";
import { statSync, symlinkSync } from "node:fs";
import { writeAtomically } from "../../src/platform/files.ts";
import { sandbox } from "../support/sandbox.ts";

test("a write through a link does not replace a pipe", async () => {
  const user = sandbox();
  await user.shell("mkfifo pipe");
  symlinkSync("pipe", user.path("link"));
  expect(() => writeAtomically(user.path("link"), "text")).toThrow("it is not a file.");
  expect(statSync(user.path("pipe")).isFIFO()).toBe(true);
});
