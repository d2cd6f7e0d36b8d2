import Plus from 'lucide-solid/icons/plus';
import WebhookIcon from 'lucide-solid/icons/webhook';
import { For, type JSX, Show } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import type { WebhookView } from '../../protocol/notifications.ts';
import { usePanel } from '../context/panel.ts';
import { createSubscription } from '../hub/subscription.ts';
import { Button } from '../ui/Button.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { ChannelRow, TestButton } from './ChannelRow.tsx';
import { FORMAT_WORDS, WebhookDialog } from './WebhookDialog.tsx';

export function WebhookList(): JSX.Element {
  const { hub, showDialog } = usePanel();
  const [webhooks, setWebhooks] = createStore<WebhookView[]>([]);
  createSubscription(hub.client.webhook.onChange, undefined, (all) => setWebhooks(reconcile(all)));

  const confirmDelete = ({ id, name }: WebhookView): void =>
    showDialog((dialog: ModalProps) => (
      <FormModal
        title={`Delete ${name}?`}
        submit="Delete"
        danger
        blocked={hub.offline()}
        onSubmit={() => hub.client.webhook.delete.mutate({ id })}
        onClose={dialog.onClose}
      >
        <p>Its address, its signing secret and any messages that wait for it are forgotten.</p>
      </FormModal>
    ));

  return (
    <section class="stack" aria-labelledby="webhooks">
      <div class="section-head row">
        <h2 id="webhooks" class="grow">
          Webhooks
        </h2>
        <Button size="sm" blocked={hub.offline()} onClick={() => showDialog(WebhookDialog)}>
          <Plus />
          New webhook
        </Button>
      </div>
      <Show
        when={webhooks.length > 0}
        fallback={<p class="muted">Send the same news to Slack, to ntfy or to a program of your own.</p>}
      >
        <ul class="list" aria-label="Webhooks">
          <For each={webhooks}>
            {(webhook) => (
              <ChannelRow channel={webhook} icon={<WebhookIcon />} kind={FORMAT_WORDS[webhook.format]}>
                <TestButton name={webhook.name} send={() => hub.client.webhook.test.mutate({ id: webhook.id })} />
                <Button
                  size="sm"
                  aria-label={`Change ${webhook.name}`}
                  onClick={() => showDialog((dialog) => <WebhookDialog webhook={webhook} onClose={dialog.onClose} />)}
                >
                  Change
                </Button>
                <Button size="sm" aria-label={`Delete ${webhook.name}`} onClick={() => confirmDelete(webhook)}>
                  Delete
                </Button>
              </ChannelRow>
            )}
          </For>
        </ul>
      </Show>
    </section>
  );
}
