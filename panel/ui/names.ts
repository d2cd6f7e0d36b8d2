/** The rule for a session's or a configuration's name, as props of a `TextField`. */
export const NAME_RULE = {
  required: true,
  pattern: '[A-Za-z0-9_\\-]+',
  maxLength: 128,
  title: 'Letters, digits, "_" and "-"',
} as const;

/** A valid name close to `wish` that is not taken: "My App" gives `My-App`, then `My-App-2`. */
export function freeName(wish: string, taken: (name: string) => boolean): string {
  const unaccented = wish.normalize('NFKD').replace(/\p{M}/gu, '');
  const base = (unaccented.match(/\w+/g)?.join('-') ?? 'session').slice(0, 120);
  let name = base;
  for (let count = 2; taken(name); count++) name = `${base}-${count}`;
  return name;
}
