import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import { MODEL_APIS, type ModelApiName } from '../../protocol/model-use.ts';
import { secretsInAddress } from '../../protocol/secret-text.ts';
import { ANY_SERVER_KEY, serverKeyName } from '../../protocol/server-key.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { readStored, writeStored } from '../hub/stored.ts';
import { Button } from '../ui/Button.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import type { AgentForm } from './agent-form.ts';
import { createModelList, type ModelServer } from './model-list.ts';

/** Browsers keep this as the last choice, so it stays as it is. */
const OTHER = 'Other (OpenAI-style)';

const API_LABELS: Record<string, string> = {
  '': 'By the address',
  'chat-completions': 'Chat completions',
  responses: 'OpenAI Responses',
  anthropic: 'Anthropic Messages',
} satisfies Record<ModelApiName | '', string>;

type Choice = { provider: string; model: string; baseUrl: string; api: string };

function choiceIn({ provider, model, baseUrl, api }: SessionSpec): Partial<Choice> {
  return { provider: baseUrl ? OTHER : provider, model, baseUrl, api };
}

/** Provider, model and, where the hub lacks it, the provider's key. It starts from `current`, or the last choice made. */
export function createModelForm(current?: SessionSpec, sessionId?: string): AgentForm {
  const { client } = useHub();
  const providers = createQuery(() => client.config.providers.query());
  const initial = current ? choiceIn(current) : readStored<Choice>('last-model');
  const [choice, setChoice] = createSignal<Partial<Choice>>(initial ?? {});
  const [key, setKey] = createSignal('');
  const [replacingKey, setReplacingKey] = createSignal(false);
  /** What was entered when it was last found good, or let through. */
  let accepted: string | undefined;
  const [refused, setRefused] = createSignal<{ cause: string; entered: string }>();

  const names = createMemo(() => {
    const known = providers.value()?.map(({ name }) => name);
    // A session's own file may name a provider that the hub does not know.
    const own = current && initial?.provider ? [initial.provider] : [];
    return known ? [...new Set([...known, ...own, OTHER])] : [];
  });
  /** The mock, or else the first for which the hub has a key. */
  const usual = (): string | undefined =>
    providers.value()?.find(({ keyName, keyPresent }, index) => keyPresent && (keyName || index === 0))?.name;
  const provider = (): string => names().find((name) => name === choice().provider) ?? usual() ?? names()[0] ?? '';
  const isOther = (): boolean => provider() === OTHER;
  const profile = createMemo(() => providers.value()?.find(({ name }) => name === provider()));
  /** Until the providers are known, the choice stands, so that what is typed meanwhile is kept. */
  const isChoiceOffered = (): boolean => provider() === '' || (choice().provider ?? provider()) === provider();
  const model = (): string => (isChoiceOffered() ? choice().model : undefined) ?? profile()?.model ?? '';
  const baseUrl = (): string => choice().baseUrl?.trim() ?? '';
  const hasAddress = (): boolean => /^https?:$/.test(URL.parse(baseUrl())?.protocol ?? '');
  const api = (): ModelApiName | undefined => MODEL_APIS.find((name) => name === choice().api);
  const lacksKey = (): boolean => profile()?.keyPresent === false && key().trim() === '';
  const change = (patch: Partial<Choice>): void =>
    void setChoice({ ...choice(), provider: provider() || choice().provider, model: model(), ...patch });

  const place = (): SessionSpec => (isOther() ? { baseUrl: baseUrl(), api: api() } : { provider: provider() });
  /** `null` while there is none that the hub could ask. */
  function server(): ModelServer | null {
    const canAsk = isOther() ? hasAddress() : provider() !== '' && !lacksKey();
    return canAsk ? { ...place(), sessionId, key: key().trim() || undefined } : null;
  }
  const list = createModelList(server);
  const asEntered = (): string => JSON.stringify([server(), model()]);
  const isWrong = (cause: 'address' | 'key' | 'model'): boolean =>
    refused()?.cause === cause && refused()?.entered === asEntered();

  function chooseProvider(name: string): void {
    setChoice({ baseUrl: baseUrl(), api: api(), provider: name });
    // A key typed for one provider must never go to another.
    setKey('');
    setReplacingKey(false);
  }

  function keyHint(): string {
    return isOther()
      ? `Kept on the hub for this server only, and never shown again. Empty uses the key kept earlier, or ${ANY_SERVER_KEY}.`
      : `Kept on the hub as ${profile()?.keyName}, given only to workers, and never shown again.`;
  }

  function modelHint(): string {
    const { models = [], problem } = list.listing() ?? {};
    if (list.isLoading()) return 'Asking the server for its models…';
    if (problem) return `The server gave no list, but any name may be typed. ${problem.message}`;
    if (models.length === 0) return 'Any name that the server knows.';
    return `The server offers ${models.length === 1 ? 'one model' : `${models.length} models`}. Pick one, or type any name.`;
  }

  /** Only what was entered here is tried, since each try is a request to the model. */
  async function tryChoice(): Promise<void> {
    const asked = server();
    const entered = asEntered();
    const isAsBefore =
      !asked?.key &&
      (['provider', 'model', 'baseUrl', 'api'] as const).every((field) => choice()[field] === initial?.[field]);
    if (!asked || isAsBefore || entered === accepted) return;
    const { problem } = await client.config.tryModel.mutate({ ...asked, model: model() });
    setRefused(problem?.cause ? { cause: problem.cause, entered } : undefined);
    if (problem?.cause === 'key') setReplacingKey(true);
    // What has no cause, such as a busy provider, says nothing against the choice.
    if (!problem?.cause) accepted = entered;
    else if (problem.cause === 'address') {
      accepted = entered;
      throw new Error(
        `The address does not work from the hub. ${problem.message.replace(/\.?$/, '.')} To use it all the same, submit again.`,
      );
    } else throw new Error(`The ${problem.cause === 'key' ? 'key' : 'model'} does not work. ${problem.message}`);
  }

  const Fields = (): JSX.Element => (
    <>
      <SelectField
        label="Provider"
        options={names()}
        describe={(name) => (name === OTHER ? 'Another server' : name)}
        value={provider()}
        onValue={chooseProvider}
      />
      <Show when={isOther()}>
        <div class="field-pair">
          <TextField
            label="Base URL"
            type="url"
            required
            pattern="https?://.+"
            title="An address that starts with http:// or https://"
            placeholder="http://127.0.0.1:8000/v1"
            aria-invalid={isWrong('address')}
            value={baseUrl()}
            onValue={(value) => change({ baseUrl: value })}
          />
          <SelectField
            label="Protocol"
            options={Object.keys(API_LABELS)}
            describe={(name) => API_LABELS[name] ?? name}
            value={api() ?? ''}
            onValue={(value) => change({ api: value || undefined })}
          />
        </div>
      </Show>
      <Show when={isOther() || profile()?.keyName}>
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
            label={isOther() ? 'API key (optional)' : 'API key'}
            type="password"
            autocomplete="new-password"
            required={profile()?.keyPresent === false && provider() !== current?.provider}
            hint={keyHint()}
            aria-invalid={isWrong('key')}
            value={key()}
            onValue={setKey}
            onChange={list.load}
          />
        </Show>
      </Show>
      <TextField
        label="Model"
        required
        suggestions={list.listing()?.models.length ? list.listing()?.models : profile()?.models}
        hint={modelHint()}
        aria-invalid={isWrong('model')}
        value={model()}
        onValue={(value) => change({ model: value })}
        onFocus={list.load}
      />
    </>
  );

  return {
    Fields,
    blocked: () => !providers.value() && (providers.error() ?? 'Loading the providers'),
    label: () => model().trim() || (isOther() ? 'Another server' : provider()),
    lacks: () => lacksKey() || model().trim() === '' || (isOther() && !hasAddress()),
    keys() {
      const name = isOther() && hasAddress() ? serverKeyName(baseUrl()) : profile()?.keyName;
      return name && key().trim() ? { [name]: key().trim() } : {};
    },
    async prepare(): Promise<SessionSpec> {
      await tryChoice();
      const remembered = secretsInAddress(baseUrl()).length === 0 ? baseUrl() : '';
      writeStored('last-model', { provider: provider(), model: model(), baseUrl: remembered, api: api() });
      return { model: model().trim(), ...place() };
    },
  };
}
