import Plus from 'lucide-solid/icons/plus';
import ShieldBan from 'lucide-solid/icons/shield-ban';
import ShieldCheck from 'lucide-solid/icons/shield-check';
import { For, type JSX, Show } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import { describeRule, type Rule } from '../../protocol/approvals.ts';
import { revealHidden } from '../../protocol/text.ts';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { May } from '../hub/May.tsx';
import { createSubscription } from '../hub/subscription.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { createArming } from '../ui/arming.ts';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { StaleNotice } from '../ui/StaleNotice.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { formatMoment } from '../ui/time.ts';
import NewRuleDialog from './NewRuleDialog.tsx';
import { RuleScope } from './RuleScope.tsx';
import '../ui/list-page.css';

/** `position` changes when the row moves, so that a double click cannot revoke the next rule too. */
function RuleRow(props: { rule: Rule; position: number }): JSX.Element {
  const hub = useHub();
  const { rule } = props;
  const armed = createArming(() => props.position);
  return (
    <li class="list-row">
      {rule.effect === 'allow' ? <ShieldCheck /> : <ShieldBan />}
      <div class="grow">
        <p>
          <strong>{rule.effect === 'allow' ? 'Allow' : 'Deny'}</strong> <RuleScope rule={rule} />{' '}
          <Show when={rule.access === 'full'}>
            <span class="badge" data-tone="attention">
              Full access
            </span>
          </Show>
        </p>
        <p class="muted small">
          <Show when={rule.sessionId} fallback="All sessions">
            {(id) => (
              <>
                <a href={sessionHref(id())}>{hub.titleOf(id())}</a>
                {rule.effect === 'deny' && ' and its subagents'}
              </>
            )}
          </Show>
          <Show when={rule.workspace}>{(path) => ` in ${revealHidden(path())}`}</Show>
          {rule.effect === 'allow' && rule.access !== 'full' && ' · Confined'}
          {' · '}
          <Show when={rule.lastUsedAt} fallback="Never used">
            {(at) => (
              <>
                <a href={`#/audit?rule=${rule.id}`}>Used {rule.uses === 1 ? 'once' : `${rule.uses} times`}</a>, last on{' '}
                {formatMoment(at())}
              </>
            )}
          </Show>
        </p>
      </div>
      <May scope="admin">
        <Button
          size="sm"
          aria-label={`Revoke: ${describeRule(rule)}`}
          blocked={hub.offline() || (!armed() && 'One moment')}
          onClick={() => attempt('revoke the rule', hub.client.approval.removeRule.mutate({ id: rule.id }))}
        >
          Revoke
        </Button>
      </May>
    </li>
  );
}

export default function RulesPage(): JSX.Element {
  const { hub, showDialog } = usePanel();
  const [state, setState] = createStore<{ rules?: Rule[] }>({});
  // Deny rules first, as they are applied.
  const problem = createSubscription(hub.client.approval.onRules, undefined, (rules) =>
    setState('rules', reconcile(rules.toSorted((a, b) => b.effect.localeCompare(a.effect)))),
  );

  return (
    <>
      <PageHeader title="Rules">
        <span class="grow" />
        <May scope="admin">
          <Button size="sm" blocked={hub.offline()} onClick={() => showDialog(NewRuleDialog)}>
            <Plus />
            New rule
          </Button>
        </May>
      </PageHeader>
      <div class="page-scroll">
        <div class="list-page column stack">
          <StaleNotice subject="The rules are" problem={problem()} />
          <Show when={state.rules?.length === 0}>
            <Empty icon={<ShieldCheck />} title="No rules yet">
              Choose “Always allow” on an approval to stop being asked about a command, or add a rule that denies one.
            </Empty>
          </Show>
          <Show when={state.rules?.length}>
            <p class="muted">
              Deny rules come first, then the session’s mode, then allow rules, then you. What a rule allows runs
              confined, unless it has full access. Without a sandbox, a confined rule covers only calls that name
              nothing outside the workspace, and they run with your full rights.
            </p>
            <ul class="list" aria-label="Rules">
              <For each={state.rules}>{(rule, index) => <RuleRow rule={rule} position={index()} />}</For>
            </ul>
          </Show>
          <For each={hub.sessions.filter(({ ruleWarnings, archived }) => ruleWarnings.length > 0 && !archived)}>
            {(session) => (
              <NoticeBox tone="attention">
                <a href={sessionHref(session.id)}>{hub.titleOf(session.id)}</a>
                <For each={session.ruleWarnings}>{(warning) => <p>{revealHidden(warning)}</p>}</For>
              </NoticeBox>
            )}
          </For>
        </div>
      </div>
    </>
  );
}
