import { type Accessor, createMemo, createSignal } from 'solid-js';
import type { SessionSpec } from '../../protocol/session.ts';
import type { FolderFacts } from '../../protocol/tasks.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { readStored, writeStored } from '../hub/stored.ts';
import { recentFolders } from '../sessions/new/recent-folders.ts';

type Way = { inPlace: boolean; base: string };

/** Where a new task works: a folder, and in a repository either a checkout from a base branch or the files themselves. */
export type Place = {
  /** As typed. Empty gives the task a fresh folder. */
  folder: Accessor<string>;
  setFolder: (folder: string) => void;
  /** The latest that is known, which may be about the folder of a moment ago. */
  facts: Accessor<FolderFacts | undefined>;
  way: Accessor<Way>;
  changeWay: (change: Partial<Way>) => void;
  /** Asks the hub anew, so that a task which is started at once after a change does not go by older facts. */
  settle: (needsCheckout: boolean) => Promise<{ spec: SessionSpec; remember: () => void }>;
};

export function createPlace(): Place {
  const hub = useHub();
  const [folder, setFolder] = createSignal(
    readStored<string>('last-folder') ?? recentFolders(hub)[0] ?? hub.info().cwd,
  );
  const [chosen, setChosen] = createSignal<Record<string, Way>>({});
  const path = createMemo(() => folder().trim());
  const inspect = (): Promise<FolderFacts> | undefined =>
    path() ? hub.client.folder.inspect.query({ path: path() }) : undefined;
  const query = createQuery(inspect);
  const facts = (): FolderFacts | undefined => (path() ? query.value() : undefined);

  /** Each repository has its own. A remembered branch that has gone since is forgotten. */
  function wayIn({ repository }: Partial<FolderFacts> = {}): Way {
    const stored = repository ? readStored<Way>(`way:${repository.root}`) : undefined;
    const base = repository?.branches.find((branch) => branch === stored?.base) ?? '';
    return chosen()[repository?.root ?? ''] ?? { inPlace: stored?.inPlace ?? false, base };
  }

  return {
    folder,
    setFolder,
    facts,
    way: () => wayIn(facts()),
    changeWay: (change) =>
      setChosen({ ...chosen(), [facts()?.repository?.root ?? '']: { ...wayIn(facts()), ...change } }),
    async settle(needsCheckout) {
      const [typed, shown, now] = [path(), facts(), await inspect()];
      const way = wayIn(now);
      const base = way.base.trim();
      // Where the box showed a checkout, a task must be refused rather than let loose on the files themselves.
      const isPossible = now?.whyNoCheckout === null || (shown?.path === now?.path && shown?.whyNoCheckout === null);
      const checkout = needsCheckout || (isPossible && !way.inPlace) ? { checkout: base ? { base } : true } : {};
      function remember(): void {
        writeStored('last-folder', typed);
        if (now?.repository) writeStored(`way:${now.repository.root}`, { ...way, base });
      }
      return { spec: { ...(now && { workspace: now.path }), ...checkout }, remember };
    },
  };
}
