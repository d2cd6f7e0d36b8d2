export type Environment = Record<string, string | undefined>;

export const REFERENCE = /\$(?:\$|\{([^}]*)(\}?))/g;

/** Expands `${NAME}` and `$$` in one pass. */
export function expandVariables(text: string, environment: Environment): string {
  return text.replace(REFERENCE, (_, name: string | undefined, closed: string | undefined) => {
    if (name === undefined) return '$';
    if (!closed || !/^\w+$/.test(name)) throw new Error('has a malformed ${NAME}: use letters, digits and "_" only');
    const value = environment[name];
    if (value && typeof value === 'string') return value;
    throw new Error(`needs ${name}: required credential variable is unset or empty. Export it, and start again`);
  });
}

export function variablesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap((match) => match[1] ?? []);
}
