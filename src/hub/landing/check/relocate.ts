/**
 * A Python environment records absolute paths. In a check's copy they would lead to the checkout, and so a check of an
 * editable install would pass or fail on files that were never merged.
 */
import { type Dirent, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../../system/replace-file.ts';

const MAX_DEPTH = 4;
const MAX_FILE_BYTES = 1024 * 1024;
const POINTER = /\.(pth|egg-link)$|^(__editable__|_editable_).*\.py$/;

/** Links are neither files nor folders here, so nothing outside the copy is reached. */
function entriesOf(folder: string): Dirent[] {
  try {
    return lstatSync(folder).isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
}

const pathOf = ({ parentPath, name }: Dirent): string => join(parentPath, name);

function foldersIn(folders: string[], name: RegExp): string[] {
  return folders
    .flatMap(entriesOf)
    .filter((each) => each.isDirectory() && name.test(each.name))
    .map(pathOf);
}

function environmentsIn(folder: string, depth = 0): string[] {
  if (entriesOf(folder).some(({ name }) => name === 'pyvenv.cfg')) return [folder];
  const below = depth < MAX_DEPTH ? foldersIn([folder], /^(?!(node_modules|\.git)$)/) : [];
  return below.flatMap((each) => environmentsIn(each, depth + 1));
}

/** Its scripts, which name its interpreter, and what points the interpreter at sources. */
function pointersOf(environment: string): string[] {
  const packages = foldersIn(foldersIn(foldersIn([environment], /^lib(64)?$/), /^(python|pypy)/), /^site-packages$/);
  const scripts = entriesOf(join(environment, 'bin'));
  const pointers = packages.flatMap(entriesOf).filter(({ name }) => POINTER.test(name));
  return [...scripts, ...pointers].filter((each) => each.isFile()).map(pathOf);
}

/** Makes the environments in `copy` lead to `to`, where the check will see it, instead of to the checkout at `from`. */
export function relocateEnvironments(copy: string, { from, to }: { from: string; to: string }): void {
  const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
  const whole = new RegExp(`${RegExp.escape(asBytes(from))}(?![\\w.-])`, 'g');
  for (const path of environmentsIn(copy).flatMap(pointersOf)) {
    const like = lstatSync(path);
    const before = like.size <= MAX_FILE_BYTES ? readFileSync(path, 'latin1') : '';
    const after = before.replace(whole, () => asBytes(to));
    if (after !== before && !before.includes('\0')) replaceFile(path, Buffer.from(after, 'latin1'), { like });
  }
}
