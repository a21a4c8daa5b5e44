import { McpcmdError } from "./errors.ts";

const MiB = 1024 * 1024;

export interface Limit {
  max: number;
  label: string;
}

export const limits = {
  messageBytes: { max: 256 * MiB, label: "256 MiB for a message" },
  configBytes: { max: 512 * MiB, label: "512 MiB for a config file" },
  manifestBytes: { max: 16 * MiB, label: "16 MiB for a manifest or pipeline file" },
  archiveBytes: { max: 1024 * MiB, label: "1 GiB for an unpacked archive" },
  jsonDepth: { max: 512, label: "512 levels of JSON" },
  yamlGrowth: { max: 100, label: "100 times a YAML file's size, with its aliases written out" },
  listPages: { max: 10_000, label: "10,000 pages for a list" },
  servedBodyBytes: { max: 64 * MiB, label: "64 MiB for a request's body" },
  servedCalls: { max: 1024, label: "1,024 calls under way" },
  servedSessions: { max: 1000, label: "1,000 sessions in use" },
  servedTasks: { max: 10_000, label: "10,000 tasks for one client" },
  servedWatches: { max: 1000, label: "1,000 watched resources" },
} satisfies Record<string, Limit>;

export function limitExceeded(subject: string, limit: Limit): McpcmdError {
  return new McpcmdError("LIMIT_EXCEEDED", `${subject} is past the limit of ${limit.label}.`);
}
