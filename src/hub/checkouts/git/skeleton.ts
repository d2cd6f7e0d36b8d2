/** Writes a git directory by hand: that takes no process, no template, and no setting that nobody chose. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export type Skeleton = {
  objectFormat: 'sha1' | 'sha256';
  /** The branch that HEAD names. */
  branch: string;
  /** By `section.key`. */
  settings: Record<string, string>;
  /** By their paths in the git directory. Empty ones are not written. */
  files: Record<string, string | Uint8Array>;
};

function configText(settings: Record<string, string>): string {
  const lines = Object.entries(settings).map(([name, value]) => {
    const [section, key] = name.split('.');
    const quoted = value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
    return `[${section}]\n\t${key} = "${quoted}"\n`;
  });
  return lines.join('');
}

/** HEAD comes last, so a directory that has it is whole. */
export function writeSkeleton(path: string, { objectFormat, branch, settings, files }: Skeleton): void {
  for (const folder of ['objects/pack', 'refs/heads', 'refs/tags', 'info', 'hooks']) {
    mkdirSync(join(path, folder), { recursive: true });
  }
  const format: Record<string, string> =
    objectFormat === 'sha1'
      ? { 'core.repositoryformatversion': '0' }
      : { 'core.repositoryformatversion': '1', 'extensions.objectformat': objectFormat };
  const all = { ...files, config: configText({ ...format, ...settings }), HEAD: `ref: refs/heads/${branch}\n` };
  for (const [name, content] of Object.entries(all).filter(([, each]) => each.length > 0)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
}
