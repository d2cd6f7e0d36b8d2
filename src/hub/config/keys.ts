import { join } from 'node:path';
import { z } from 'zod';
import { readTextFile } from '../../system/files.ts';
import { replaceUserFile } from '../../system/replace-file.ts';
import { checkJsonc } from './jsonc.ts';
import { MAX_CONFIG_BYTES, valueOrThrow } from './problems.ts';

const keysSchema = z.record(z.string(), z.string());

/** Provider keys entered in the panel. They go to the workers that refer to them, and are never given back. */
export class Keys {
  readonly #path: string;

  constructor(
    dataDir: string,
    private readonly environment: NodeJS.ProcessEnv,
  ) {
    this.#path = join(dataDir, 'keys.json');
  }

  /** Whether a worker would get a value for this variable, from here or from the hub's environment. */
  has(name: string): boolean {
    return Boolean(this.environment[name]) || Object.hasOwn(this.#read(), name);
  }

  /** An empty value forgets the key. */
  set(name: string, value: string): void {
    const kept = Object.entries({ ...this.#read(), [name]: value }).filter(([, each]) => each !== '');
    replaceUserFile(this.#path, `${JSON.stringify(Object.fromEntries(kept), null, 2)}\n`);
  }

  /** Every stored key, and the values of these variables. A file that cannot be read gives none to a worker either. */
  secrets(variables: string[]): string[] {
    const inherited = variables.flatMap((name) => this.environment[name] ?? []);
    try {
      return [...inherited, ...Object.values(this.#read())];
    } catch {
      return inherited;
    }
  }

  pick(names: string[]): Record<string, string> {
    return Object.fromEntries(Object.entries(this.#read()).filter(([name]) => names.includes(name)));
  }

  #read(): Record<string, string> {
    return valueOrThrow(this.#path, checkJsonc(readTextFile(this.#path, MAX_CONFIG_BYTES) ?? '', keysSchema));
  }
}
