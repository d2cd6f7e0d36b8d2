import { createSignal, type JSX, Show } from 'solid-js';
import { NOTICE_EVENTS, WEBHOOK_FORMATS, type WebhookFormat, type WebhookView } from '../../protocol/notifications.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { Secret } from '../ui/Secret.tsx';
import { type Choices, NoticeChoices } from './NoticeChoices.tsx';

export const FORMAT_WORDS: Record<WebhookFormat, string> = { json: 'JSON', slack: 'Slack', ntfy: 'ntfy' };

const EXAMPLES: Record<WebhookFormat, string> = {
  json: 'https://example.com/hook',
  slack: 'https://hooks.slack.com/services/…',
  ntfy: 'https://ntfy.sh/your-topic',
};

function formatOf(address: string): WebhookFormat {
  if (/^https?:\/\/hooks\.slack\.com\//.test(address)) return 'slack';
  return /^https?:\/\/([^/]*@)?ntfy\./.test(address) ? 'ntfy' : 'json';
}

/** Makes a webhook, or changes the one given. Its format stays as it was made. */
export function WebhookDialog(props: ModalProps & { webhook?: WebhookView }): JSX.Element {
  const hub = useHub();
  const { webhook } = props;
  const [url, setUrl] = createSignal('');
  const [name, setName] = createSignal(webhook?.name ?? '');
  const [chosenFormat, setFormat] = createSignal<WebhookFormat>();
  const format = (): WebhookFormat => webhook?.format ?? chosenFormat() ?? formatOf(url().trim());
  const [choices, setChoices] = createSignal<Choices>({
    events: [...(webhook?.events ?? NOTICE_EVENTS)],
    details: webhook?.details ?? false,
  });
  const [secret, setSecret] = createSignal<string>();

  async function submit(): Promise<unknown> {
    if (secret()) return undefined;
    const given = { name: name().trim() || undefined, ...choices() };
    if (webhook) return hub.client.webhook.update.mutate({ id: webhook.id, url: url().trim() || undefined, ...given });
    setSecret((await hub.client.webhook.create.mutate({ url: url().trim(), format: format(), ...given })).secret);
    return 'stay';
  }

  const fields = (): JSX.Element => (
    <>
      <TextField
        label="Address"
        type="url"
        required={!webhook}
        data-autofocus
        placeholder={EXAMPLES[format()]}
        hint={webhook ? `Leave it empty to keep the one at ${webhook.origin}.` : 'Only its host is shown again.'}
        value={url()}
        onValue={setUrl}
      />
      <Show when={!webhook}>
        <SelectField
          label="Format"
          options={[...WEBHOOK_FORMATS]}
          describe={(option) => FORMAT_WORDS[option as WebhookFormat]}
          value={format()}
          onValue={(option) => setFormat(option as WebhookFormat)}
        />
      </Show>
      <TextField label="Name" maxLength={64} placeholder="Optional" value={name()} onValue={setName} />
      <NoticeChoices
        value={choices()}
        detailsHint="Otherwise a message holds only the task’s title and what kind of thing happened."
        onChange={setChoices}
      />
    </>
  );

  return (
    <FormModal
      title={webhook ? 'Change webhook' : 'New webhook'}
      submit={secret() ? 'Done' : webhook ? 'Save' : 'Add webhook'}
      isDone={Boolean(secret())}
      blocked={!secret() && hub.offline()}
      onSubmit={submit}
      onClose={props.onClose}
    >
      <Show when={secret()} fallback={fields()}>
        {(value) => (
          <>
            <p>
              Every message is signed with this secret, which is not shown again.
              {format() !== 'json' && ` ${FORMAT_WORDS[format()]} does not need it.`}
            </p>
            <Secret label="Signing secret" value={value()} />
          </>
        )}
      </Show>
    </FormModal>
  );
}
