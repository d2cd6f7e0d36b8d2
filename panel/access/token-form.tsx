import { createSignal, For, type JSX, Show } from 'solid-js';
import type { Scope } from '../../protocol/scopes.ts';
import type { NewToken } from '../../protocol/tokens.ts';
import { useHub } from '../hub/context.tsx';
import { Checkbox, toggled } from '../ui/Checkbox.tsx';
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
const BEYOND_READING: [Scope, string][] = [
  ['approve', 'Decide approvals and answer questions.'],
  ['send', 'Message any session, and start tasks in the folders listed for it.'],
  ['admin', 'Everything: terminals, keys, rules, landing and tokens.'],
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
      <fieldset class="checkboxes">
        <legend>Besides reading sessions and changes, it may</legend>
        <For each={BEYOND_READING}>
          {([each, hint]) => (
            <Checkbox
              label={SCOPE_WORDS[each]}
              hint={hint}
              checked={has(each)}
              onChange={(isOn) => setScope(toggled(scope(), each, isOn))}
            />
          )}
        </For>
      </fieldset>
      <Show when={needsFolders()}>
        <Show when={known.length > 0}>
          <fieldset class="checkboxes token-folders">
            <legend>It may start tasks in</legend>
            <For each={known}>
              {(path) => (
                <Checkbox
                  label={path}
                  checked={ticked().includes(path)}
                  onChange={(isOn) => setTicked(toggled(ticked(), path, isOn))}
                />
              )}
            </For>
          </fieldset>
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
