import { dirname } from 'node:path/posix';
import type { EntryData } from 'tar';
import { RECORD_NAME } from './installation.ts';

const MAX_ENTRIES = 100_000;
/** Linux follows no longer chain, and opens no longer path. */
const MAX_LINK_HOPS = 40;
const MAX_PATH_LENGTH = 4096;
const FORBIDDEN_CHARACTER = /[\\\p{Cc}]/u;

type Kind = 'file' | 'directory' | 'symlink' | 'hardlink';

/** `path` starts at the top of the archive and has no trailing slash. `target` is empty except on links. */
type Member = { path: string; kind: Kind; mode: number; target: string };

/** `file` is the regular file at which the link's chain ends. */
type Link = Member & { file: string };

export type ArchiveListing = { filesAndDirectories: Member[]; links: Link[] };

const KINDS: Partial<Record<EntryData['type'], Kind>> = {
  File: 'file',
  OldFile: 'file',
  Directory: 'directory',
  SymbolicLink: 'symlink',
  Link: 'hardlink',
};

function refuse(path: string, fault: string): never {
  throw new Error(`${JSON.stringify(path.slice(0, 300))} ${fault}`);
}

/** An archive's table of contents. Its methods throw for anything that a worker release must not hold. */
export class Contents {
  readonly #members = new Map<string, Member>();
  /** Includes directories that have no entry of their own. */
  readonly #parents = new Set<string>();
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  add(entry: Pick<EntryData, 'path' | 'type' | 'mode' | 'linkpath'>): void {
    if (this.#members.size === MAX_ENTRIES) throw new Error(`it has more than ${MAX_ENTRIES} entries`);
    const kind = KINDS[entry.type] ?? refuse(entry.path, `has the unsupported type ${entry.type}`);
    const path = kind === 'directory' ? entry.path.replace(/\/$/, '') : entry.path;
    const segments = path.split('/');
    if (path.length > MAX_PATH_LENGTH) refuse(path, 'is too long');
    if (FORBIDDEN_CHARACTER.test(path)) refuse(path, 'holds a backslash or a control character');
    if (segments.some((name) => /^\.{0,2}$/.test(name))) refuse(path, 'has an empty, "." or ".." segment');
    if (segments[0] !== this.#root) refuse(path, `is outside ${this.#root}`);
    if (segments[1] === RECORD_NAME) refuse(path, 'is reserved for the installer');
    if (this.#members.has(path)) refuse(path, 'appears twice');
    const mode = entry.mode ?? 0o644;
    if (mode & 0o7000) refuse(path, 'is setuid, setgid or sticky');

    this.#members.set(path, { path, kind, mode, target: entry.linkpath ?? '' });
    for (let parent = dirname(path); parent !== '.' && !this.#parents.has(parent); parent = dirname(parent)) {
      this.#parents.add(parent);
    }
  }

  /** Checks what only the whole table shows. */
  finish(): ArchiveListing {
    if (this.#members.get(this.#root)?.kind !== 'directory') refuse(this.#root, 'has no directory entry');
    const members = [...this.#members.values()];
    for (const { path, kind } of members) {
      if (kind !== 'directory' && this.#parents.has(path)) refuse(path, 'holds other entries but is not a directory');
    }
    const isLink = ({ kind }: Member): boolean => kind === 'symlink' || kind === 'hardlink';
    return {
      filesAndDirectories: members.filter((member) => !isLink(member)),
      links: members.filter(isLink).map((link) => ({ ...link, file: this.#endOfChain(link) })),
    };
  }

  #isDirectory(path: string): boolean {
    return this.#parents.has(path) || this.#members.get(path)?.kind === 'directory';
  }

  #endOfChain(link: Member): string {
    let member = link;
    for (let hops = 0; member.kind !== 'file'; hops++) {
      if (hops === MAX_LINK_HOPS) refuse(link.path, 'is a cyclic link');
      member = this.#follow(member);
    }
    return member.path;
  }

  /** Walks the target as the kernel would, never leaving the root, which is renamed on installation. */
  #follow({ path, kind, target }: Member): Member {
    if (target.startsWith('/')) refuse(path, 'links to an absolute path');
    if (FORBIDDEN_CHARACTER.test(target)) refuse(path, 'links to a path with a backslash or a control character');
    const segments = target.split('/');
    let at = kind === 'symlink' ? dirname(path) : (segments.shift() ?? '');
    if (kind === 'hardlink' && at !== this.#root) refuse(path, `links outside ${this.#root}`);
    for (const name of segments) {
      if (!this.#isDirectory(at)) refuse(path, 'links to a missing file');
      if (name === '..' && at === this.#root) refuse(path, `links outside ${this.#root}`);
      if (name === '..') at = dirname(at);
      else if (name !== '' && name !== '.') at = `${at}/${name}`;
    }
    if (this.#isDirectory(at)) refuse(path, 'links to a directory');
    return this.#members.get(at) ?? refuse(path, 'links to a missing file');
  }
}
