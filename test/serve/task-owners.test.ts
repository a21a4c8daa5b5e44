import { expect, test } from "bun:test";
import { limits } from "../../src/base/limits.ts";
import { TaskOwners } from "../../src/serve/gateway/task-owners.ts";

const setUp = () => ({ owners: new TaskOwners(), ada: { isConnected: true }, bob: { isConnected: true } });

test("the tasks of a client that has left are forgotten", () => {
  const { owners, ada, bob } = setUp();
  owners.add("a", ada);
  ada.isConnected = false;
  owners.add("b", bob);
  expect(owners.ownerOf("a")).toBeUndefined();
  expect(owners.ownerOf("b")).toBe(bob);
});

test("a client keeps its latest tasks, and pushes out no other's", () => {
  const { owners, ada, bob } = setUp();
  owners.add("b", bob);
  for (let id = 0; id <= limits.servedTasks.max; id++) owners.add(id, ada);
  expect(owners.tasksOf(ada)).toHaveLength(limits.servedTasks.max);
  expect(owners.ownerOf(0)).toBeUndefined();
  expect(owners.tasksOf(bob)).toEqual(["b"]);
});

test("an ID that is used again belongs to its new owner alone", () => {
  const { owners, ada, bob } = setUp();
  owners.add("t", ada);
  owners.add("t", bob);
  expect([owners.tasksOf(ada), owners.tasksOf(bob)]).toEqual([[], ["t"]]);
});
