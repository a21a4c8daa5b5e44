/** A number with its noun, as in "1 tool" and "2 tools". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
