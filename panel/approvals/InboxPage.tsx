import Bell from 'lucide-solid/icons/bell';
import BellOff from 'lucide-solid/icons/bell-off';
import Inbox from 'lucide-solid/icons/inbox';
import { For, type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { familyPath } from '../hub/family.ts';
import { May } from '../hub/May.tsx';
import { ModeBadge } from '../modes/ModeBadge.tsx';
import { PageHeader } from '../page/PageHeader.tsx';
import { Empty } from '../ui/Empty.tsx';
import { onShortcut, shortcutLabel } from '../ui/keys.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { focusCard } from './ApprovalCard.tsx';
import { PromptCard } from './PromptCard.tsx';
import { UnaskedSessions } from './UnaskedSessions.tsx';

/** Cards drawn at once, oldest first. The rest move up as these are decided. */
const MAX_CARDS = 50;

export default function InboxPage(): JSX.Element {
  const { hub, notifications, route } = usePanel();
  /** A notification leads to its own approval, and no other may stand in that one's place. */
  const meant = (): string | null => route().query.get('approval');
  const shown = () => hub.approvals.filter(({ id }) => meant() === null || id === meant());
  const others = (): number => hub.approvals.length - shown().length;
  const toAll = (): JSX.Element => (
    <a class="button" data-variant="secondary" data-size="sm" href={others() > 0 ? '#/inbox' : '#/'}>
      {others() > 0 ? `Show ${others()} more` : 'Go to the tasks'}
    </a>
  );
  let list: HTMLDivElement | undefined;
  onShortcut('j', () => focusCard(list));

  return (
    <>
      <PageHeader title="Approvals">
        <span class="grow" />
        <a class="button" data-variant="ghost" data-size="sm" href="#/notifications">
          {notifications.deviceId() || notifications.inTab() ? <Bell /> : <BellOff />}
          Notifications
        </a>
      </PageHeader>
      <div ref={list} class="page-scroll">
        <Show
          when={shown().length > 0}
          fallback={
            <Show
              when={meant()}
              fallback={
                <Empty icon={<Inbox />} title="Nothing is waiting for you">
                  When an agent in any session wants to run something risky, it appears here.
                </Empty>
              }
            >
              <Empty icon={<Inbox />} title="That one is no longer waiting" actions={toAll()}>
                It was answered, or its agent stopped asking.
              </Empty>
            </Show>
          }
        >
          <div class="inbox column stack">
            <For each={shown().slice(0, MAX_CARDS)}>
              {(approval, index) => (
                <PromptCard
                  approval={approval}
                  position={index()}
                  onStep={(by) => focusCard(list, index() + by)}
                  onLeave={(cause) => cause === 'closed' && focusCard(list, index())}
                >
                  <a class="truncate" href={sessionHref(approval.sessionId)}>
                    {familyPath(hub, approval)}
                  </a>
                  <ModeBadge mode={hub.session(approval.sessionId)?.confirmMode} isSpelledOut />
                </PromptCard>
              )}
            </For>
            <Show when={others() > 0}>
              <NoticeBox actions={toAll()}>This is the one from the notification.</NoticeBox>
            </Show>
            <Show when={shown().length > MAX_CARDS}>
              <p class="muted">{hub.approvals.length - MAX_CARDS} more appear as you decide these.</p>
            </Show>
            <May scope="approve">
              <p class="inbox-keys muted small">
                {shortcutLabel('J')} goes to the first approval. J and K move, {shortcutLabel('Enter')} approves, D
                denies, R adds a reason.
              </p>
            </May>
          </div>
        </Show>
      </div>
      <UnaskedSessions />
    </>
  );
}
