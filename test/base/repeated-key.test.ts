import { expect, test } from "bun:test";
import fc from "fast-check";
import { refuseRepeatedKey } from "../../src/base/repeated-key.ts";

const check = (text) => () => refuseRepeatedKey(text, "It");
const seeded = { seed: 22, numRuns: 300 };

test("serialised JSON always passes", () => {
  fc.assert(
    fc.property(fc.json(), (text) => void expect(check(text)).not.toThrow()),
    seeded,
  );
});

test("a repeated key is found, whatever stands between", () => {
  const property = fc.property(fc.string(), fc.json(), (name, value) => {
    const key = JSON.stringify(name);
    expect(check(`[{${key}: ${value}, /* "} */ ${key} // :\n : 1}]`)).toThrow("twice");
  });
  fc.assert(property, seeded);
});

test("keys are compared by what they spell, within one object", () => {
  expect(check('{"a": 1, "\\u0061": 2}')).toThrow('"a" twice');
  expect(check('{"a": {"a": "a"}, "b": [{"a": 1}, {"a": 2}] // "a": 3\n}')).not.toThrow();
});
