export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDuration(seconds: number): string {
  return seconds < 1 ? `${Math.round(seconds * 1000)}\u00a0ms` : `${seconds.toFixed(1)}\u00a0s`;
}

export function formatIdentifier(code: string): string {
  return code.replaceAll("_", " ");
}

export function formatTimestamp(unixSeconds: number): string {
  const style = { dateStyle: "medium", timeStyle: "short" } as const;
  return new Date(unixSeconds * 1000).toLocaleString(undefined, style);
}
