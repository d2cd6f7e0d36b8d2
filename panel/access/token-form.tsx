import { createSignal, type JSX, Show } from 'solid-js';
import type { Scope } from '../../protocol/scopes.ts';
import type { NewToken } from '../../protocol/tokens.ts';
import { useHub } from '../hub/context.tsx';
import { CheckGroup } from '../ui/CheckGroup.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';

const DAY_MS = 86_400_000;
const LIVES: Record<string, number | null> = {
  Never: null,
  'In a day': 1,
  'In 7 days': 7,
  'In 30 days': 30,
  'In a year': 365,
};

export const SCOPE_WORDS: Record<Scope, string> = { read: 'Read', approve: 'Approve', send: 'Send', admin: 'Admin' };
const BEYOND_READING: { value: Scope; label: string; hint: string }[] = [
  { value: 'approve', label: SCOPE_WORDS.approve, hint: 'Decide approvals and answer questions.' },
  {
    value: 'send',
    label: SCOPE_WORDS.send,
    hint: 'Message any session, and start tasks in the folders listed for it.',
  },
  { value: 'admin', label: SCOPE_WORDS.admin, hint: 'Everything: terminals, keys, rules, landing and tokens.' },
];

export type TokenForm = { Fields: () => JSX.Element; value: () => NewToken };

export function createTokenForm(initial: { name: string; scope: Scope[] }): TokenForm {
  const hub = useHub();
  const [name, setName] = createSignal(initial.name);
  const [scope, setScope] = createSignal(initial.scope);
  const [life, setLife] = createSignal('Never');
  const [ticked, setTicked] = createSignal<string[]>([]);
  const [typed, setTyped] = createSignal('');
  const has = (each: Scope): boolean => scope().includes(each);
  const needsFolders = (): boolean => has('send') && !has('admin');
  const known = [...new Set(hub.sessions.flatMap(({ spec, parent }) => (!parent && spec.workspace) || []))].slice(0, 6);

  function value(): NewToken {
    const days = LIVES[life()];
    return {
      name: name().trim(),
      scope: has('admin') ? 'admin' : scope().length > 0 ? scope() : 'read',
      expiresAt: days ? Date.now() + days * DAY_MS : null,
      repositories: needsFolders() ? [...ticked(), typed().trim()].filter(Boolean) : [],
    };
  }

  const Fields = (): JSX.Element => (
    <>
      <div class="field-pair">
        <TextField label="Name" required data-autofocus maxLength={64} value={name()} onValue={setName} />
        <SelectField label="Expires" options={Object.keys(LIVES)} value={life()} onValue={setLife} />
      </div>
      <CheckGroup
        legend="Besides reading sessions and changes, it may"
        options={BEYOND_READING}
        chosen={scope()}
        onChosen={setScope}
      />
      <Show when={needsFolders()}>
        <Show when={known.length > 0}>
          <CheckGroup
            legend="It may start tasks in"
            options={known.map((value) => ({ value, label: value }))}
            chosen={ticked()}
            onChosen={setTicked}
          />
        </Show>
        <TextField
          label={known.length > 0 ? 'Another folder' : 'Folder for new tasks'}
          placeholder="~/code/project"
          hint={has('approve') ? 'With Send and Approve, its holder can have any command run.' : undefined}
          value={typed()}
          onValue={setTyped}
        />
      </Show>
    </>
  );
  return { Fields, value };
}
