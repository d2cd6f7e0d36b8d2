import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { isId } from '../../../protocol/ids.ts';
import type { ConfigFile, ConfigKind, TemplateSource } from '../../../protocol/launch-config.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { decodeText } from '../../system/files.ts';
import { replaceUserFile } from '../../system/replace-file.ts';
import { describeProblems, MAX_CONFIG_BYTES, valueOrThrow } from './problems.ts';
import { checkConfig, reviewConfig } from './review.ts';
import { templateText } from './templates.ts';

const EXTENSIONS: Record<ConfigKind, string> = { launch: '.jsonc', worker: '.yaml' };
const SEEDS: [ConfigKind, string, TemplateSource][] = [
  ['launch', 'local', 'default'],
  ['launch', 'docker', 'docker'],
  ['worker', 'default', 'default'],
];

/** The saved launch and worker files. Text is kept verbatim, and a change must name the revision that it replaces. */
export class Library {
  constructor(private readonly settings: Settings) {
    for (const [kind, id, source] of SEEDS) {
      const path = this.pathOf(kind, id);
      if (!fs.existsSync(path)) replaceUserFile(path, templateText(settings, kind, source));
    }
  }

  pathOf(kind: ConfigKind, id: string): string {
    return join(this.settings.dataDir, 'configs', kind, id + EXTENSIONS[kind]);
  }

  list(kind: ConfigKind): string[] {
    const directory = join(this.settings.dataDir, 'configs', kind);
    return (fs.existsSync(directory) ? fs.readdirSync(directory) : [])
      .filter((name) => name.endsWith(EXTENSIONS[kind]))
      .map((name) => name.slice(0, -EXTENSIONS[kind].length))
      .filter(isId)
      .sort();
  }

  get(kind: ConfigKind, id: string): ConfigFile {
    const path = this.pathOf(kind, id);
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new HubError('not_found', `there is no ${kind} configuration "${id}"`);
    if (stats.size > MAX_CONFIG_BYTES) {
      throw new HubError('invalid_configuration', `${path} is larger than ${MAX_CONFIG_BYTES} bytes`);
    }
    const bytes = fs.readFileSync(path);
    const text = decodeText(path, bytes, { isVerbatim: true });
    return { kind, id, text, revision: createHash('sha256').update(bytes).digest('hex') };
  }

  /** Like `get`, but a file that was spoiled outside the hub is an error. */
  getValid(kind: ConfigKind, id: string): ConfigFile {
    const file = this.get(kind, id);
    valueOrThrow(this.pathOf(kind, id), checkConfig(kind, file.text));
    return file;
  }

  /** A `null` revision creates the file. */
  save(kind: ConfigKind, id: string, text: string, revision: string | null): ConfigFile {
    const { problems } = reviewConfig(kind, text);
    if (problems.length > 0) {
      throw new HubError(
        'invalid_configuration',
        describeProblems(`configs/${kind}/${id}${EXTENSIONS[kind]}`, problems),
      );
    }
    if (revision === null) this.#checkFree(kind, id);
    else this.#checkRevision(kind, id, revision);
    replaceUserFile(this.pathOf(kind, id), text);
    return this.get(kind, id);
  }

  rename(kind: ConfigKind, id: string, newId: string, revision: string): ConfigFile {
    this.#checkRevision(kind, id, revision);
    if (newId !== id) this.#checkFree(kind, newId);
    fs.renameSync(this.pathOf(kind, id), this.pathOf(kind, newId));
    return this.get(kind, newId);
  }

  delete(kind: ConfigKind, id: string, revision: string): void {
    this.#checkRevision(kind, id, revision);
    fs.rmSync(this.pathOf(kind, id));
  }

  #checkFree(kind: ConfigKind, id: string): void {
    if (fs.existsSync(this.pathOf(kind, id))) throw new HubError('conflict', `a ${kind} configuration "${id}" exists`);
  }

  #checkRevision(kind: ConfigKind, id: string, revision: string): void {
    if (this.get(kind, id).revision !== revision) {
      throw new HubError('conflict', `${kind} configuration "${id}" was changed elsewhere; load it again`);
    }
  }
}
