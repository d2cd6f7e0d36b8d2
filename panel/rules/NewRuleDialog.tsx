import { createSignal, type JSX, Show } from 'solid-js';
import type { NewRule } from '../../protocol/approvals.ts';
import { TOOLS, toolNamed } from '../../protocol/tools.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { RuleScope } from './RuleScope.tsx';

type Narrowing = 'commandPrefix' | 'pathPrefix' | 'host';

const NARROWINGS: Record<Narrowing, { option: string; label: string; hint: string; missing: string }> = {
  commandPrefix: {
    option: 'Certain commands',
    label: 'Command starts with',
    hint: 'Whole words, such as “git status”, without wildcards.',
    missing: 'Give the first words of a command',
  },
  pathPrefix: {
    option: 'A file or folder',
    label: 'Path',
    hint: 'Absolute, or relative to the workspace, such as “src” or “.env”.',
    missing: 'Give a path',
  },
  host: {
    option: 'A host',
    label: 'Host',
    hint: 'Such as “example.com”, “example.com:443” or “*.example.com”.',
    missing: 'Give a host',
  },
};

const EVERY_CALL = 'Every call of the tool';
const ACCESS = { confined: 'Confined', full: 'With full access' };
const ORIGINS = { usual: 'Built in, another agent’s or an MCP server’s', plugin: 'A plugin of the worker' };
/** No session can have this name. */
const ONE_WORKSPACE = '/';

function narrowingOf(name: string): Narrowing | undefined {
  const tool = toolNamed(name);
  if (!tool || tool.kind === 'command' || tool.kind === 'input') return 'commandPrefix';
  if (tool.kind === 'network') return 'host';
  return tool.paths && 'pathPrefix';
}

export default function NewRuleDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const [effect, setEffect] = createSignal('Allow');
  const [typedTool, setTool] = createSignal('run_command');
  // Chosen outright, so that a field left empty never stands for everything.
  const [coversAll, setCoversAll] = createSignal(false);
  const [typed, setTyped] = createSignal<Record<Narrowing, string>>({ commandPrefix: '', pathPrefix: '', host: '' });
  const [origin, setOrigin] = createSignal(ORIGINS.usual);
  const [access, setAccess] = createSignal(ACCESS.confined);
  const [where, setWhere] = createSignal('');
  const [workspace, setWorkspace] = createSignal('');

  const tool = (): string => typedTool().trim();
  const narrowing = (): Narrowing | undefined => (coversAll() ? undefined : narrowingOf(tool()));
  const isUnknownTool = (): boolean => tool() !== '' && !toolNamed(tool());
  const takesAccess = (): boolean => effect() === 'Allow' && narrowingOf(tool()) !== 'host';
  const workspaces = (): string[] => [...new Set(hub.sessions.flatMap(({ spec }) => spec.workspace || []))];

  function rule(): NewRule {
    const field = narrowing();
    return {
      effect: effect() === 'Allow' ? 'allow' : 'deny',
      tool: tool(),
      ...(field && { [field]: typed()[field].trim() }),
      ...(takesAccess() && access() === ACCESS.full && { access: 'full' }),
      ...(isUnknownTool() && origin() === ORIGINS.plugin && { customTool: true }),
      ...(where() === ONE_WORKSPACE ? { workspace: workspace().trim() } : { sessionId: where() || undefined }),
    };
  }

  function missing(): string | false {
    const field = narrowing();
    if (!tool()) return 'Name a tool';
    if (field && rule()[field] === '') return NARROWINGS[field].missing;
    return rule().workspace === '' && 'Give the workspace';
  }

  function describePlace(place: string): string {
    if (place === ONE_WORKSPACE) return 'All sessions in one workspace';
    return place ? hub.titleOf(place) + (hub.titleOf(place) === place ? '' : ` (${place})`) : 'All sessions';
  }

  return (
    <FormModal
      title="New rule"
      submit="Add rule"
      blocked={hub.offline() || missing()}
      onSubmit={() => hub.client.approval.addRule.mutate(rule())}
      onClose={props.onClose}
    >
      <div class="field-pair">
        <SelectField label="Effect" options={['Allow', 'Deny']} value={effect()} onValue={setEffect} />
        <TextField
          label="Tool"
          suggestions={Object.keys(TOOLS)}
          maxLength={128}
          value={typedTool()}
          onValue={setTool}
        />
      </div>
      <Show when={isUnknownTool()}>
        <SelectField label="Comes from" options={Object.values(ORIGINS)} value={origin()} onValue={setOrigin} />
      </Show>
      <Show when={narrowingOf(tool())}>
        {(field) => (
          <SelectField
            label="Covers"
            options={[NARROWINGS[field()].option, EVERY_CALL]}
            value={coversAll() ? EVERY_CALL : NARROWINGS[field()].option}
            onValue={(option) => setCoversAll(option === EVERY_CALL)}
          />
        )}
      </Show>
      <Show when={narrowing()}>
        {(field) => (
          <TextField
            data-autofocus
            label={NARROWINGS[field()].label}
            hint={NARROWINGS[field()].hint}
            value={typed()[field()]}
            onValue={(text) => setTyped({ ...typed(), [field()]: text })}
          />
        )}
      </Show>
      <SelectField
        label="Where"
        options={['', ONE_WORKSPACE, ...hub.sessions.map(({ id }) => id)]}
        describe={describePlace}
        value={where()}
        onValue={setWhere}
      />
      <Show when={where() === ONE_WORKSPACE}>
        <TextField label="Workspace" suggestions={workspaces()} value={workspace()} onValue={setWorkspace} />
      </Show>
      <Show when={takesAccess()}>
        <SelectField
          label="Runs"
          hint={
            access() === ACCESS.full
              ? 'Unseen and outside the sandbox, with all your rights.'
              : 'In the sandbox. Without one, it covers only calls that name nothing outside the workspace.'
          }
          options={Object.values(ACCESS)}
          value={access()}
          onValue={setAccess}
        />
      </Show>
      <Show when={!missing()}>
        <NoticeBox tone={effect() === 'Allow' && (rule().access || !narrowing()) ? 'attention' : 'neutral'}>
          {effect()} <RuleScope rule={rule()} />
          {rule().access && ', with full access'}.
        </NoticeBox>
      </Show>
    </FormModal>
  );
}
