import { counted } from "../../base/counted.ts";

/** One line with the rate of a batch's calls, and how long they took. */
export function describeStats(latenciesMs: readonly number[], elapsedMs: number): string {
  const { length: count } = latenciesMs;
  if (count === 0) return "No call was sent.";
  const sorted = Float64Array.from(latenciesMs).sort();
  const percentile = (share: number): string => `${sorted[Math.ceil(share * count) - 1]?.toFixed(2)} ms`;
  const seconds = elapsedMs / 1000;
  const rate = `${counted(count, "call")} in ${seconds.toFixed(2)} s, ${(count / seconds).toFixed(1)} calls/s.`;
  return `${rate} Latency: p50 ${percentile(0.5)}, p90 ${percentile(0.9)}, p95 ${percentile(0.95)}, p99 ${percentile(0.99)}, max ${percentile(1)}.`;
}
