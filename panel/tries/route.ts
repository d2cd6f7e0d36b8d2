export function triesHref(id: string): string {
  return `#/tries/${id}`;
}
