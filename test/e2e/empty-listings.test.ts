import { expect, test } from "bun:test";
import { tryExtension } from "../support/extensions.ts";
import { sandbox } from "../support/sandbox.ts";

test.each([
  [{ items: [], total: 0 }, ""],
  [{ total_count: 0, incomplete_results: false, items: [] }, ""],
  [{ issues: [], totalCount: 0, pageInfo: { hasNextPage: false, endCursor: null } }, ""],
  [{ query: "tides", data: { users: [] }, per_page: 30 }, ""],
  [{ id: 0, labels: [] }, "id,labels\n0,\n"],
  [{ account: "a", country: "NO", tags: [] }, "account,country,tags\na,NO,\n"],
  [{ total: 0 }, "total\n0\n"],
])("--csv tells an empty listing from a record: %j", async (structured, stdout) => {
  const find = { mcpCall: { backend: "demo", tool: "add", args: { a: 1, b: 2 } } };
  const responses = { "x find": { response: "Done", structured } };
  const run = tryExtension(sandbox(), { find }, { mock: { responses } });
  expect(await run("find", "--mock", "--csv")).toMatchObject({ code: 0, stdout });
});
