const VERSION = /^v?((?:0|[1-9]\d*)\.(?:0|[1-9]\d*)\.(?:0|[1-9]\d*))$/;

/** `MAJOR.MINOR.PATCH` without its optional `v`, or `undefined` for any other text. */
export function parseVersion(text: string): string | undefined {
  return VERSION.exec(text)?.[1];
}

/** Negative when `a` is older. Components are integers of any size. */
export function compareVersions(a: string, b: string): number {
  const right = b.split('.').map(BigInt);
  for (const [index, part] of a.split('.').map(BigInt).entries()) {
    const other = right[index] ?? 0n;
    if (part !== other) return part < other ? -1 : 1;
  }
  return 0;
}
