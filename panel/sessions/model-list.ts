import { type Accessor, createSignal } from 'solid-js';
import type { ModelProblem } from '../../protocol/model-use.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';

export type ModelServer = Pick<SessionSpec, 'provider' | 'baseUrl' | 'api'> & { key?: string; sessionId?: string };

type Listing = { models: string[]; problem: ModelProblem | null };

export type ModelList = {
  /** What the present server answered, once it has. */
  listing: Accessor<Listing | undefined>;
  isLoading: Accessor<boolean>;
  load: () => void;
};

/** The models of a server, asked for only on `load`: an address or key that is still being typed must go nowhere. */
export function createModelList(server: Accessor<ModelServer | null>): ModelList {
  const { client } = useHub();
  const [latest, setLatest] = createSignal<{ of: string; listing?: Listing }>();
  const present = (): ReturnType<typeof latest> => (latest()?.of === JSON.stringify(server()) ? latest() : undefined);
  const isLoading = (): boolean => present() !== undefined && !present()?.listing;

  async function load(): Promise<void> {
    const asked = server();
    if (!asked || isLoading() || present()?.listing?.problem === null) return;
    const of = JSON.stringify(asked);
    setLatest({ of });
    // Without a list, any name can still be typed.
    const listing = await client.config.listModels.mutate(asked).catch(() => undefined);
    if (latest()?.of === of) setLatest(listing && { of, listing });
  }

  return { listing: () => present()?.listing, isLoading, load: () => void load() };
}
