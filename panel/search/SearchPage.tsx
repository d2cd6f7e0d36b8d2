import Search from 'lucide-solid/icons/search';
import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { MAX_QUERY_LENGTH } from '../../protocol/search.ts';
import { usePanel } from '../context/panel.ts';
import { createPagedQuery } from '../hub/paged-query.ts';
import { createAddressField } from '../page/address.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { Button } from '../ui/Button.tsx';
import { debounced } from '../ui/debounce.ts';
import { Empty } from '../ui/Empty.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { PagedList } from '../ui/PagedList.tsx';
import { formatMoment } from '../ui/time.ts';
import { HIT_KINDS, hitHref, Snippet } from './hits.tsx';

export default function SearchPage(): JSX.Element {
  const { hub } = usePanel();
  const [typed, setTyped] = createAddressField('q');
  const [chosen, setChosen] = createAddressField('session');
  const sessionId = createMemo(() => hub.session(chosen())?.id);
  const [indexing, setIndexing] = createSignal(false);
  const query = debounced(() => typed().slice(0, MAX_QUERY_LENGTH));

  const results = createPagedQuery(async (before) => {
    const found = await hub.client.session.search.query({
      query: query(),
      sessionId: sessionId(),
      before,
    });
    setIndexing(found.indexing);
    return { items: found.hits, next: found.next };
  });

  function describeSession(id: string): string {
    if (id === '') return 'All sessions';
    const title = hub.titleOf(id);
    return title === id ? id : `${title} (${id})`;
  }

  return (
    <>
      <PageHeader title="Search" />
      <div class="page-scroll">
        <div class="list-page column stack">
          <search class="search-fields">
            <TextField
              ref={(input) => queueMicrotask(() => input.focus())}
              type="search"
              label="Words"
              maxLength={MAX_QUERY_LENGTH}
              value={typed()}
              onValue={setTyped}
            />
            <SelectField
              label="Session"
              options={['', ...hub.sessions.map(({ id }) => id)]}
              describe={describeSession}
              value={sessionId() ?? ''}
              onValue={setChosen}
            />
          </search>
          <Show when={indexing()}>
            <NoticeBox
              role="status"
              actions={
                <Button size="sm" onClick={results.reload}>
                  Search again
                </Button>
              }
            >
              The newest entries are still being indexed, so some hits may be missing.
            </NoticeBox>
          </Show>
          <PagedList
            label="Results"
            query={results}
            empty={
              <Empty icon={<Search />} title={query().trim() ? 'Nothing matches' : 'Search every session'}>
                Finds messages, commands and output that hold all your words, or parts of words.
              </Empty>
            }
          >
            {(hit) => (
              <a class="list-row" href={hitHref(hit)}>
                <Dynamic component={HIT_KINDS[hit.kind].icon} />
                <span class="grow">
                  <Snippet hit={hit} />
                  <span class="muted small">
                    {HIT_KINDS[hit.kind].label} in {hub.titleOf(hit.sessionId)}
                  </span>
                </span>
                <time class="muted small">{formatMoment(hit.at)}</time>
              </a>
            )}
          </PagedList>
        </div>
      </div>
    </>
  );
}
