import Bell from 'lucide-solid/icons/bell';
import BellOff from 'lucide-solid/icons/bell-off';
import Inbox from 'lucide-solid/icons/inbox';
import { For, type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { familyPath } from '../hub/family.ts';
import { ModeBadge } from '../modes/ModeBadge.tsx';
import { PageHeader } from '../page/PageHeader.tsx';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { onShortcut, shortcutLabel } from '../ui/keys.ts';
import { focusCard } from './ApprovalCard.tsx';
import { PromptCard } from './PromptCard.tsx';
import { UnaskedSessions } from './UnaskedSessions.tsx';

/** Cards drawn at once, oldest first. The rest move up as these are decided. */
const MAX_CARDS = 50;

export default function InboxPage(): JSX.Element {
  const { hub, notifications } = usePanel();
  let list: HTMLDivElement | undefined;
  onShortcut('j', () => focusCard(list));

  return (
    <>
      <PageHeader title="Approvals">
        <span class="grow" />
        <Button variant="ghost" size="sm" onClick={notifications.toggle}>
          {notifications.enabled() ? <BellOff /> : <Bell />}
          {notifications.toggleLabel()}
        </Button>
      </PageHeader>
      <div ref={list} class="page-scroll">
        <Show
          when={hub.approvals.length > 0}
          fallback={
            <Empty icon={<Inbox />} title="Nothing is waiting for you">
              When an agent in any session wants to run something risky, it appears here.
            </Empty>
          }
        >
          <div class="inbox column stack">
            <For each={hub.approvals.slice(0, MAX_CARDS)}>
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
            <Show when={hub.approvals.length > MAX_CARDS}>
              <p class="muted">{hub.approvals.length - MAX_CARDS} more appear as you decide these.</p>
            </Show>
            <p class="inbox-keys muted small">
              {shortcutLabel('J')} goes to the first approval. J and K move, {shortcutLabel('Enter')} approves, D
              denies, R adds a reason.
            </p>
          </div>
        </Show>
      </div>
      <UnaskedSessions />
    </>
  );
}
