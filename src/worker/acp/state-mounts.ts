/** What a confined agent sees of its own folders. */
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StateFolder } from '../../agents/profile.ts';
import { realPath } from '../../system/real-path.ts';
import type { SandboxMount } from '../sandbox/mounts.ts';

const writable = (path: string): SandboxMount => ({ kind: 'writable', path, source: path });

function made(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return realPath(path);
}

export function stateMounts(state: StateFolder): SandboxMount[] {
  const { path, kept = [], copied = {}, blocked = [], leftOut, keptBut } = state;
  const folder = made(path);
  const at = (name: string): string => join(folder, name.replace(/\/$/, ''));
  if (keptBut)
    return [writable(folder), ...keptBut.map((name) => ({ kind: 'scratch' as const, path: made(at(name)) }))];

  for (const name of kept) if (name.endsWith('/')) made(at(name));
  const written = kept.map(at).filter((each) => existsSync(each));
  const copies = Object.entries(copied).filter(([, source]) => existsSync(source));
  const shown = readdirSync(folder)
    .filter((name) => !(name in copied) && !leftOut?.test(name))
    .map(at)
    .filter((each) => !written.includes(each) && existsSync(each));
  return [
    { kind: 'scratch', path: folder },
    ...shown.map((each) => ({ kind: 'readable' as const, path: each })),
    ...written.map(writable),
    ...blocked.map((name) => ({ kind: 'scratch' as const, path: at(name) })),
    ...copies.map(([name, source]) => ({ kind: 'text' as const, path: at(name), text: readFileSync(source, 'utf8') })),
  ];
}
