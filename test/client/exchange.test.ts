import { expect, test } from "bun:test";
import { timeLeftMs } from "../../src/base/waiting.ts";
import { Exchange } from "../../src/client/exchange.ts";

test("silence is not timed while any question is open, whatever else the server sends", async () => {
  const answers = [Promise.withResolvers(), Promise.withResolvers()];
  const { signal } = new AbortController();
  const exchange = new Exchange({}, { signal, onInput: ({ message }) => answers[message].promise });
  const isTimed = () => Number.isFinite(timeLeftMs(exchange.signal));
  const responses = ["0", "1"].map((message) => exchange.respond("elicitation/create", { message }));

  exchange.noteActivity({ progress: 1 });
  expect(isTimed()).toBe(false);
  answers[0].resolve({ action: "accept" });
  await responses[0];
  expect(isTimed()).toBe(false);
  answers[1].resolve({ action: "accept" });
  await responses[1];
  expect(isTimed()).toBe(true);
  await exchange.dispose();
});
