import { join } from "node:path";
import { $ } from "bun";
import { against, type Bench, fixture, median } from "./harness.ts";

/** A single loop's rate varies by a tenth with where the system runs its threads. */
const ROUNDS = 9;

/** Gives the ms that `count` calls take, once connected. `target` is a URL or a command line. */
export type Loop = (target: string[], count: number) => Promise<number>;

/** A loop in a process of its own, by default Bun's. */
export function loopThrough(
  api: "sdk" | "library",
  bench: Bench,
  runtime: string[] = [process.execPath],
): Loop {
  const env = { PATH: process.env.PATH ?? "", HOME: bench.home() };
  const script = join(import.meta.dir, "calls.ts");
  return async (target, count) =>
    Number(await $`${runtime} ${script} ${api} ${count} ${target}`.env(env).text());
}

/** Reports a loop's calls a second as a share of the bare SDK's, by the medians of rounds that take turns, over stdio and HTTP. */
export async function compareWithSdk(
  bench: Bench,
  label: string,
  ours: Loop,
  { sdk = loopThrough("sdk", bench), atLeast = 0.8 }: { sdk?: Loop; atLeast?: number } = {},
): Promise<void> {
  const transports = [
    { name: "stdio", target: fixture("plain"), count: 20_000 },
    { name: "HTTP", target: [await bench.url()], count: 5000 },
  ];
  for (const { name, target, count } of transports) {
    const times = { sdk: [] as number[], ours: [] as number[] };
    for (let round = 0; round < ROUNDS; round++) {
      times.sdk.push(await sdk(target, count));
      times.ours.push(await ours(target, count));
    }
    const [rate, sdkRate] = [(count * 1000) / median(times.ours), (count * 1000) / median(times.sdk)];
    const detail = against(rate, sdkRate, "calls/s");
    bench.report(`${label} over ${name}, share of the bare SDK's rate`, rate / sdkRate, detail, {
      atLeast,
    });
  }
}
