import { homedir } from 'node:os';
import { posix } from 'node:path';
import type { CallFacts } from '../../../protocol/confinement.ts';
import { POD_WORKSPACE } from '../../../protocol/kubernetes.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { checkoutWorkspace } from '../sessions/checkout-record.ts';
import { ancestorsOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import { isStartedElsewhere, type SessionState } from '../sessions/session.ts';
import { type Site, spellingsOf } from './site.ts';

const UNCONFINED_AGENT = {
  available: false,
  reason: 'the agent was started outside Auto mode, and is confined from the first message in it',
} as const;

/** Gathers what the hub knows of where a session's calls run. */
export class Sites {
  readonly #secrets: string[];

  constructor(
    private readonly sessions: Sessions,
    secrets: string[],
  ) {
    this.#secrets = [...secrets, posix.join(homedir(), '.simplex/hub')].flatMap(spellingsOf);
  }

  of(session: SessionState, facts: CallFacts | null = null): Site {
    const { process, abilities } = session.record;
    const [root = session] = ancestorsOf(this.sessions, session);
    const startedIn = process?.ref.kind === 'process' && !isStartedElsewhere(session) ? process.cwd : null;
    const isInOwnFolder = startedIn === session.directory;
    const unnamed = isInOwnFolder ? posix.join(root.directory, 'workspace') : startedIn;
    const podWorkspace = process?.ref.kind === 'pod' ? POD_WORKSPACE : null;
    const checkout = root.record.checkout && {
      ...root.record.checkout,
      path: podWorkspace ?? root.record.checkout.path,
    };
    const named =
      (checkout && checkoutWorkspace(checkout)) ||
      podWorkspace ||
      session.record.spec.workspace ||
      root.record.spec.workspace ||
      unnamed;
    const configured = named && posix.isAbsolute(named) ? spellingsOf(named).reverse() : [];
    const workspaces = [...new Set([...(facts ? [facts.workspace] : []), ...configured])];
    const isStray = !facts && startedIn !== null && !workspaces.some((each) => liesWithin(each, startedIn));
    return {
      facts,
      sandbox:
        facts?.agent === 'unconfined' && abilities?.sandbox.available ? UNCONFINED_AGENT : (abilities?.sandbox ?? null),
      workspaces,
      strayDirectory: isStray ? startedIn : null,
      secrets: this.#secrets,
      checkout,
    };
  }
}
