/** An `error` breaks the protocol or most clients. A `warning` harms some hosts or models. Nothing fails on `info`. */
export type Severity = "error" | "warning" | "info";

const severities = {
  "stray-stdout": "error",
  "broken-list": "error",
  "duplicate-name": "error",
  "invalid-name": "error",
  "unportable-name": "warning",
  "missing-schema": "error",
  "invalid-schema": "error",
  "unresolved-ref": "error",
  "unportable-schema": "warning",
  "missing-description": "warning",
  "missing-annotations": "warning",
  "invisible-characters": "error",
  "unanswered-request": "error",
  "unknown-method": "warning",
  "invalid-cursor": "warning",
  "ignored-cursor": "info",
} as const satisfies Record<string, Severity>;

export type Rule = keyof typeof severities;

export interface Finding {
  rule: Rule;
  severity: Severity;
  /** A tool's name and the path within it, or the part of the server that is at fault. */
  subject: string;
  message: string;
  repair: string;
}

export function finding(rule: Rule, subject: string, message: string, repair: string): Finding {
  return { rule, severity: severities[rule], subject, message, repair };
}
