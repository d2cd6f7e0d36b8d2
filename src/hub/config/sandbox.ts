import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxSettings } from '../../../protocol/confinement.ts';
import type { Settings } from '../../../protocol/settings.ts';
import type { Addresses } from './endpoints.ts';

/** Any of these may be a link that leads out of the data directory, as into a repository of dotfiles. */
const SECRET_ENTRIES = [
  ...['hub.config.jsonc', 'hub.config.json', 'keys.json', 'panel.token', 'hub.db'],
  ...['configs', 'sessions', 'subagents', 'checkpoints', 'checkouts'],
];

function privatePaths({ file = '', dataDir }: Settings): string[] {
  const candidates = [file, ...SECRET_ENTRIES.map((name) => join(dataDir, name))];
  const real = candidates.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  return [...new Set(real)].filter((path) => !path.startsWith(`${dataDir}/`));
}

/** What a worker that starts now must know in order to confine its agent. */
export function sandboxSettingsOf(settings: Settings, { main, tools, mock }: Addresses): SandboxSettings {
  const ports = [main.port, tools.port, ...(mock ? [mock.port] : [])];
  return { ...settings.sandbox, private: privatePaths(settings), ports };
}
