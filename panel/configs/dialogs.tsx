import { createSignal, type JSX } from 'solid-js';
import type { ConfigKind, TemplateSource } from '../../protocol/launch-config.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { NAME_RULE } from '../ui/names.ts';
import { type FileRef, KINDS } from './kinds.ts';

const TEMPLATE_LABELS: Record<TemplateSource, string> = {
  default: 'Default',
  docker: 'Worker in a container',
  simplex: 'Installed C++ worker',
  blank: 'Any provider, to fill in',
  deployment: 'Current hub deployment',
};

export function NameDialog(
  props: ModalProps & {
    title: string;
    submit: string;
    initial: string;
    onName: (name: string) => Promise<void>;
    children?: JSX.Element;
  },
): JSX.Element {
  const hub = useHub();
  const [name, setName] = createSignal(props.initial);
  return (
    <FormModal
      title={props.title}
      submit={props.submit}
      blocked={hub.offline()}
      onSubmit={() => props.onName(name())}
      onClose={props.onClose}
    >
      <TextField label="Name" {...NAME_RULE} hint={NAME_RULE.title} data-autofocus value={name()} onValue={setName} />
      {props.children}
    </FormModal>
  );
}

export function NewFileDialog(
  props: ModalProps & { kind: ConfigKind; onCreated: (file: FileRef) => void },
): JSX.Element {
  const { client } = useHub();
  const { kind } = props;
  const [source, setSource] = createSignal<TemplateSource>('default');

  async function create(id: string): Promise<void> {
    const { text } = await client.config.template.query({ kind, source: source() });
    props.onCreated(await client.config.save.mutate({ kind, id, text, revision: null }));
  }

  return (
    <NameDialog title={`New ${kind} file`} submit="Create" initial="" onName={create} onClose={props.onClose}>
      <SelectField
        label="Template"
        options={KINDS[kind].templates}
        describe={(option) => TEMPLATE_LABELS[option as TemplateSource]}
        value={source()}
        onValue={(value) => setSource(value as TemplateSource)}
      />
    </NameDialog>
  );
}
