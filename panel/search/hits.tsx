import Bot from 'lucide-solid/icons/bot';
import Brain from 'lucide-solid/icons/brain';
import Search from 'lucide-solid/icons/search';
import SquareTerminal from 'lucide-solid/icons/square-terminal';
import Text from 'lucide-solid/icons/text-align-start';
import User from 'lucide-solid/icons/user';
import type { Accessor, Component, JSX } from 'solid-js';
import { MAX_QUERY_LENGTH, type SearchHit } from '../../protocol/search.ts';
import { navigate, sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import type { ListChoice } from '../ui/Choices.tsx';
import { debounced } from '../ui/debounce.ts';
import './search.css';

const PALETTE_HITS = 8;

export const HIT_KINDS: Record<SearchHit['kind'], { label: string; icon: Component }> = {
  message: { label: 'Your message', icon: User },
  response: { label: 'Response', icon: Bot },
  reasoning: { label: 'Reasoning', icon: Brain },
  call: { label: 'Tool call', icon: SquareTerminal },
  output: { label: 'Output', icon: Text },
};

export function Snippet(props: { hit: SearchHit }): JSX.Element {
  return (
    <span class="snippet">
      {props.hit.snippet.before}
      <mark>{props.hit.snippet.match}</mark>
      {props.hit.snippet.after}
    </span>
  );
}

/** Opens the hit's conversation at its row, with its words marked. */
export function hitHref({ sessionId, cursor, callId, kind, snippet }: SearchHit): string {
  const query = new URLSearchParams({ ...(callId && { call: callId }), in: kind, mark: snippet.match });
  return `${sessionHref(sessionId, cursor)}&${query}`;
}

function searchHref(query: string): string {
  return `#/search?${new URLSearchParams({ q: query })}`;
}

/** The palette's hits for what is typed. Those of an earlier text are never offered, so Enter cannot open one. */
export function createHitChoices(typed: Accessor<string>): Accessor<ListChoice[]> {
  const { client, titleOf } = useHub();
  const wanted = (): string => typed().trim().slice(0, MAX_QUERY_LENGTH);
  const settled = debounced(wanted);
  const found = createQuery(() => {
    const query = settled();
    if (query === '') return undefined;
    return client.session.search.query({ query, limit: PALETTE_HITS }).then(({ hits }) => ({ query, hits }));
  });
  return () => {
    const { query, hits = [] } = found.value() ?? {};
    if (query !== wanted() || hits.length === 0) return [];
    const choices = hits.slice(0, PALETTE_HITS).map((hit, index) => ({
      label: `hit ${hit.cursor} ${index}`,
      face: () => <Snippet hit={hit} />,
      icon: HIT_KINDS[hit.kind].icon,
      detail: titleOf(hit.sessionId),
      run: () => navigate(hitHref(hit)),
    }));
    return [...choices, { label: 'Show all results', icon: Search, run: () => navigate(searchHref(query)) }];
  };
}
