import { afterAll, beforeAll, expect, test } from "bun:test";
import fc from "fast-check";
import { limits } from "../../src/base/limits.ts";
import { EventReader } from "../../src/client/transports/event-stream.ts";

const { max } = limits.messageBytes;
beforeAll(() => Object.assign(limits.messageBytes, { max: 100 }));
afterAll(() => Object.assign(limits.messageBytes, { max }));

test("only the events that are too large are lost, wherever chunks and lines end", async () => {
  const length = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 100, max: 250 }));
  const lengths = fc.array(length, { maxLength: 6 });
  const [newline, size] = [fc.constantFrom("\n", "\r\n"), fc.integer({ min: 1, max: 12 })];
  await fc.assert(
    fc.asyncProperty(lengths, newline, size, async (lengths, newline, size) => {
      const sent = lengths.map((length) => "1".repeat(length));
      const bytes = [...Buffer.from(sent.map((data) => `data: ${data}${newline}${newline}`).join(""))];
      const body = new ReadableStream({
        pull: (controller) =>
          bytes.length > 0 ? controller.enqueue(Buffer.from(bytes.splice(0, size))) : controller.close(),
      });
      const reader = new EventReader(body, "s");
      const received = [];
      for (let events = await reader.read(); events.length > 0; events = await reader.read())
        received.push(...events.map(({ data, error }) => error?.code ?? data).filter(Boolean));
      expect(received).toEqual(sent.map((data) => (data.length < 100 ? data : "LIMIT_EXCEEDED")));
    }),
    { seed: 1, numRuns: 500 },
  );
});
