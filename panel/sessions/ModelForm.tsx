import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import { secretsInAddress } from '../../protocol/secret-text.ts';
import { ANY_SERVER_KEY, serverKeyName } from '../../protocol/server-key.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { readStored, writeStored } from '../hub/stored.ts';
import { Button } from '../ui/Button.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import type { AgentForm } from './agent-form.ts';

const OTHER = 'Other (OpenAI-style)';

type Choice = { provider: string; model: string; baseUrl: string };

function choiceIn({ provider, model, baseUrl }: SessionSpec): Partial<Choice> {
  return { provider: baseUrl ? OTHER : provider, model, baseUrl };
}

/** Provider, model and, where the hub lacks it, the provider's key. It starts from `current`, or the last choice made. */
export function createModelForm(current?: SessionSpec): AgentForm {
  const { client } = useHub();
  const providers = createQuery(() => client.config.providers.query());
  const initial = current ? choiceIn(current) : readStored<Choice>('last-model');
  const [choice, setChoice] = createSignal<Partial<Choice>>(initial ?? {});
  const [key, setKey] = createSignal('');
  const [replacingKey, setReplacingKey] = createSignal(false);

  const names = createMemo(() => {
    const known = providers.value()?.map(({ name }) => name);
    // A session's own file may name a provider that the hub does not know.
    const own = current && initial?.provider ? [initial.provider] : [];
    return known ? [...new Set([...known, ...own, OTHER])] : [];
  });
  const provider = (): string => names().find((name) => name === choice().provider) ?? names()[0] ?? '';
  const profile = createMemo(() => providers.value()?.find(({ name }) => name === provider()));
  const isChoiceOffered = (): boolean => (choice().provider ?? provider()) === provider();
  const model = (): string => (isChoiceOffered() ? choice().model : undefined) ?? profile()?.model ?? '';
  const baseUrl = (): string => choice().baseUrl ?? '';
  const change = (patch: Partial<Choice>): void =>
    void setChoice({ ...choice(), provider: provider(), model: model(), ...patch });

  function chooseProvider(name: string): void {
    setChoice({ baseUrl: baseUrl(), provider: name });
    // A key typed for one provider must never go to another.
    setKey('');
    setReplacingKey(false);
  }

  function keyHint(): string {
    return provider() === OTHER
      ? `Kept on the hub for this server only, and never shown again. Empty uses the key kept earlier, or ${ANY_SERVER_KEY}.`
      : `Kept on the hub as ${profile()?.keyName}, given only to workers, and never shown again.`;
  }

  const Fields = (): JSX.Element => (
    <>
      <div class="field-pair">
        <SelectField label="Provider" options={names()} value={provider()} onValue={chooseProvider} />
        <TextField
          label="Model"
          required
          suggestions={profile()?.models}
          value={model()}
          onValue={(value) => change({ model: value })}
        />
      </div>
      <Show when={provider() === OTHER}>
        <TextField
          label="Base URL"
          type="url"
          required
          pattern="https?://.+"
          title="An address that starts with http:// or https://"
          placeholder="http://127.0.0.1:8000/v1"
          value={baseUrl()}
          onValue={(value) => change({ baseUrl: value })}
        />
      </Show>
      <Show when={provider() === OTHER || profile()?.keyName}>
        <Show
          when={!profile()?.keyPresent || replacingKey()}
          fallback={
            <div class="row muted small">
              <span class="grow">The hub has a key in {profile()?.keyName}.</span>
              <Button size="sm" variant="ghost" onClick={() => setReplacingKey(true)}>
                Replace key
              </Button>
            </div>
          }
        >
          <TextField
            label={provider() === OTHER ? 'API key (optional)' : 'API key'}
            type="password"
            autocomplete="new-password"
            required={profile()?.keyPresent === false && provider() !== current?.provider}
            hint={keyHint()}
            value={key()}
            onValue={setKey}
          />
        </Show>
      </Show>
    </>
  );

  return {
    Fields,
    blocked: () => !providers.value() && (providers.error() ?? 'Loading the providers'),
    async prepare(): Promise<SessionSpec> {
      const name = provider() === OTHER ? serverKeyName(baseUrl()) : profile()?.keyName;
      if (name && key().trim()) await client.config.setKey.mutate({ name, value: key() });
      const remembered = secretsInAddress(baseUrl()).length === 0 ? baseUrl() : '';
      writeStored('last-model', { provider: provider(), model: model(), baseUrl: remembered });
      return { model: model().trim(), ...(provider() === OTHER ? { baseUrl: baseUrl() } : { provider: provider() }) };
    },
  };
}
