/** The entries of a record that pass a test. */
export function filterEntries<Value>(
  record: Readonly<Record<string, Value>>,
  keeps: (key: string, value: Value) => boolean,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).filter(([key, value]) => keeps(key, value)));
}

/** A copy that can be spread over defaults without erasing them. */
export function withoutUndefined<T extends object>(object: T): Partial<T> {
  return filterEntries(object as Record<string, unknown>, (_, value) => value !== undefined) as Partial<T>;
}

export function withoutNullish(record: Record<string, string | null | undefined>): Record<string, string> {
  return filterEntries(record, (_, value) => typeof value === "string") as Record<string, string>;
}
