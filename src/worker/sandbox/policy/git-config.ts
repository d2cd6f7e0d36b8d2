import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { realPath } from '../../../system/real-path.ts';
import { holdPath } from './held-open.ts';

const MAX_TEXT_BYTES = 1024 * 1024;
const MAX_REMEMBERED = 1000;
const KEY = /^([^.]+)(?:\.(.*))?\.([a-z][a-z\d-]*)$/is;

/** Git writes the section and the name of a key in lower case. */
export type GitSetting = { key: string; value: string };

const parsed = new Map<string, GitSetting[] | null>();

/** `null` for anything but a regular file of moderate size, with no link on the way to it. */
export function readSmallFile(real: string): string | null {
  try {
    using file = holdPath(real);
    const stats = statSync(file.path);
    return stats.isFile() && stats.size <= MAX_TEXT_BYTES ? readFileSync(file.path, 'utf8') : null;
  } catch {
    return null;
  }
}

export function readSmallLinkedFile(path: string): string | null {
  return existsSync(path) ? (readSmallFile(path) ?? readSmallFile(realPath(path))) : null;
}

/** Git reads the text itself, outside any repository and without following includes. `null` if it cannot. */
function parseGitConfig(text: string): GitSetting[] | null {
  const { status, stdout } = spawnSync('git', ['config', '--file', '-', '--no-includes', '--null', '--list'], {
    cwd: '/',
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
    input: text,
    encoding: 'utf8',
  });
  if (status !== 0) return null;
  const records = stdout.split('\0').slice(0, -1);
  return records.flatMap((record) => {
    const [key = '', value = 'true'] = record.split(/\n(.*)/s);
    // Git lists a key without a section or a name, but nothing can ask for it.
    return KEY.test(key) ? { key, value } : [];
  });
}

export function readGitConfig(path: string): GitSetting[] | null {
  const text = readSmallLinkedFile(path);
  if (text === null) return null;
  if (parsed.size >= MAX_REMEMBERED) parsed.clear();
  if (!parsed.has(text)) parsed.set(text, parseGitConfig(text));
  return parsed.get(text) ?? null;
}

export function formatGitConfig(settings: GitSetting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = settings.map(({ key, value }) => {
    const [, section, subsection, name] = KEY.exec(key) ?? [];
    const heading = subsection === undefined ? section : `${section} ${quote(subsection)}`;
    return `[${heading}]\n\t${name} = ${quote(value)}\n`;
  });
  return lines.join('');
}
