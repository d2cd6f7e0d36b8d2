import KeyRound from 'lucide-solid/icons/key-round';
import Plus from 'lucide-solid/icons/plus';
import Smartphone from 'lucide-solid/icons/smartphone';
import { For, type JSX, Show } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import { revealHidden } from '../../protocol/text.ts';
import type { TokenView } from '../../protocol/tokens.ts';
import { usePanel } from '../context/panel.ts';
import { createSubscription } from '../hub/subscription.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { StaleNotice } from '../ui/StaleNotice.tsx';
import { createClock, formatSpan } from '../ui/time.ts';
import { NewTokenDialog } from './NewTokenDialog.tsx';
import { PairDialog } from './PairDialog.tsx';
import { SCOPE_WORDS } from './token-form.tsx';
import '../ui/list-page.css';

function describeUse(at: number | null, now: number): string {
  if (at === null) return 'Never used';
  return now - at < 60_000 ? 'Used just now' : `Last used ${formatSpan(now - at)} ago`;
}

function TokenRow(props: { token: TokenView; now: number }): JSX.Element {
  const { hub, showDialog } = usePanel();
  const { token } = props;
  const hasExpired = (): boolean => (token.expiresAt ?? Infinity) <= props.now;
  const facts = (): unknown[] => [
    describeUse(token.lastUsedAt, props.now),
    token.expiresAt && !hasExpired() && `Expires in ${formatSpan(token.expiresAt - props.now)}`,
    `Made ${formatSpan(props.now - token.createdAt)} ago${token.createdBy ? ` by ${token.createdBy}` : ''}`,
  ];
  const confirm = (): void =>
    showDialog((dialog) => (
      <FormModal
        title={`Revoke ${token.name}?`}
        submit="Revoke"
        danger
        blocked={hub.offline()}
        onSubmit={() => hub.client.token.revoke.mutate({ id: token.id })}
        onClose={dialog.onClose}
      >
        <p>Whoever uses it is signed out at once, and gets no more notifications. Its tasks go on.</p>
      </FormModal>
    ));

  return (
    <li class="list-row">
      <KeyRound />
      <div class="grow">
        <p class="token-title row">
          <strong>{token.name}</strong>
          <For each={token.scope}>{(scope) => <span class="badge">{SCOPE_WORDS[scope]}</span>}</For>
          <Show when={hasExpired()}>
            <span class="badge" data-tone="failed">
              Expired
            </span>
          </Show>
        </p>
        <Show when={token.repositories.length > 0}>
          <p class="muted small">Starts tasks in {revealHidden(token.repositories.join(', '))}</p>
        </Show>
        <p class="muted small">{facts().filter(Boolean).join(' · ')}</p>
      </div>
      <Button size="sm" aria-label={`Revoke ${token.name}`} blocked={hub.offline()} onClick={confirm}>
        Revoke
      </Button>
    </li>
  );
}

export default function AccessPage(): JSX.Element {
  const { hub, showDialog } = usePanel();
  const now = createClock(5000);
  const [state, setState] = createStore<{ tokens?: TokenView[] }>({});
  const problem = createSubscription(hub.client.token.onChange, undefined, (all) => setState('tokens', reconcile(all)));
  return (
    <>
      <PageHeader title="Access">
        <span class="grow" />
        <Button size="sm" blocked={hub.offline()} onClick={() => showDialog(PairDialog)}>
          <Smartphone />
          Pair a phone
        </Button>
        <Button size="sm" blocked={hub.offline()} onClick={() => showDialog(NewTokenDialog)}>
          <Plus />
          New token
        </Button>
      </PageHeader>
      <div class="page-scroll">
        <div class="list-page column stack">
          <StaleNotice subject="The tokens are" problem={problem()} />
          <Show when={state.tokens?.length === 0}>
            <Empty icon={<KeyRound />} title="Only the panel token so far">
              It can do everything. Give a phone, a CI job or a colleague a token of their own, which can do less and
              can be revoked.
            </Empty>
          </Show>
          <Show when={state.tokens?.length}>
            <p class="muted">Besides these, the panel token is always an admin’s.</p>
            <ul class="list" aria-label="Tokens">
              <For each={state.tokens}>{(token) => <TokenRow token={token} now={now()} />}</For>
            </ul>
          </Show>
        </div>
      </div>
    </>
  );
}
