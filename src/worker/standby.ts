import { closeSync, openSync } from 'node:fs';
import type { Assignment } from '../../protocol/standby.ts';
import { redirectDescriptor } from '../system/libc.ts';

/** Waits to be told its session, and makes this process as if it had been started for that. Returns its arguments. */
export async function takeAssignment(): Promise<string[] | null> {
  const text = await Bun.stdin.text();
  if (text === '') return null;
  const { args, cwd, variables, output }: Assignment = JSON.parse(text);
  const file = openSync(output, 'a');
  for (const descriptor of [1, 2]) redirectDescriptor(descriptor, file);
  closeSync(file);
  process.chdir(cwd);
  Object.assign(process.env, variables);
  return args;
}
