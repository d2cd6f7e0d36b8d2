import type { Session, SessionSpec } from '../../../protocol/session.ts';
import { errorCode, type Hub } from '../../../router/client/index.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';

const FIELDS = ['workspace', 'provider', 'model'] as const;

export type NewSessionFlags = Pick<SessionSpec, (typeof FIELDS)[number]> & { create?: boolean };

/** A prompt that was meant for one folder or model must not quietly go to another. */
function checkExisting({ id, spec }: Session, wanted: SessionSpec, flags: NewSessionFlags): void {
  const field = FIELDS.find((name) => flags[name] !== undefined && wanted[name] !== spec[name]);
  if (field) {
    const has = spec[field] ? `the ${field} ${spec[field]}` : `no ${field}`;
    throw new Error(inert(`session "${id}" already exists with ${has}; leave out --${field}, or name a new session`));
  }
  if (wanted.workspace !== undefined && wanted.workspace !== spec.workspace) {
    printNote(inert(`simplex-hub: session "${id}" already exists, and works in ${spec.workspace || 'its own folder'}`));
  }
}

/** The spec that `send` creates its session with, if it does. Throws where the flags cannot be honoured. */
export async function specToCreate(hub: Hub, id: string, flags: NewSessionFlags): Promise<SessionSpec | undefined> {
  if (!flags.create) {
    if (FIELDS.every((name) => flags[name] === undefined)) return undefined;
    throw new Error('--workspace, --provider and --model describe a new session; add --create');
  }
  const { cwd, home, launcher } = await hub.client.hub.info.query();
  const isLocal = hub.dataDir !== undefined;
  // This machine's directories mean nothing to a hub named by its URL.
  const workspace = isLocal
    ? resolveUserPath('.', flags.workspace ?? '.')
    : flags.workspace &&
      resolveUserPath(
        cwd,
        flags.workspace.replace(/^~(?=\/|$)/, () => home),
      );
  const wanted = { workspace, provider: flags.provider, model: flags.model };

  const existing = await hub.client.session.get.query({ id }).catch((error: unknown) => {
    if (errorCode(error) !== 'NOT_FOUND') throw error;
  });
  if (existing) checkExisting(existing, wanted, flags);
  // A misspelt folder would take the name for a session that can never start. Other launchers have their own folders.
  else if (isLocal && launcher === 'builtin' && workspace && !isDirectory(workspace)) {
    throw new Error(`the workspace ${workspace} is not a directory`);
  }
  return wanted;
}
