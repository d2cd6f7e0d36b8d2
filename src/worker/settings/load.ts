import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import { resolveUserPath } from '../../system/files.ts';
import { settingsSchema } from './schema.ts';
import { readYaml, type YamlFile } from './yaml-file.ts';

export type WorkerSettings = z.output<typeof settingsSchema> & {
  /** For an engine to read its own keys from. */
  file: YamlFile;
  /** All absolute. */
  paths: { config: string; workspace: string; session: string; state: string; memory: string };
};

export function loadWorkerSettings(configPath: string): WorkerSettings {
  const config = resolve(configPath);
  const file = readYaml(config);
  const settings = file.read(settingsSchema);

  for (const [kind, { enable }] of Object.entries(settings.plugins.extensions)) {
    if (enable.length === 0) continue;
    const names = enable.map((plugin) => `"${plugin.name}"`).join(', ');
    throw file.problem(
      ['plugins', 'extensions', kind, 'enable'],
      `names ${names}, but the built-in worker cannot load native plugins. Remove the entry or use the C++ worker`,
    );
  }
  const { persistence, worker } = settings;
  if (worker.auto_compact_threshold > 0 && !persistence.enabled) {
    throw file.problem(['worker', 'auto_compact_threshold'], 'needs persistence.enabled');
  }

  const session = resolve(dirname(config), persistence.directory);
  const { workspace } = worker.environment;
  const paths = {
    config,
    workspace: workspace ? resolveUserPath(dirname(config), workspace) : process.cwd(),
    session,
    state: resolve(session, persistence.state),
    memory: resolve(session, persistence.memory),
  };
  return { ...settings, file, paths };
}
