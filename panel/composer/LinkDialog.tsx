import { createSignal, type JSX } from 'solid-js';
import type { InputPart } from '../../protocol/content.ts';
import { SelectField, TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import type { Attachment } from './read-attachment.ts';

const MODALITIES: InputPart['modality'][] = ['image', 'text', 'document', 'audio', 'video'];

export default function LinkDialog(props: ModalProps & { onAttach: (link: Attachment) => void }): JSX.Element {
  const [url, setUrl] = createSignal('');
  const [modality, setModality] = createSignal<InputPart['modality']>('image');
  return (
    <FormModal
      title="Attach a link"
      submit="Attach"
      onSubmit={async () =>
        props.onAttach({ name: url(), part: { type: 'external_ref', modality: modality(), raw: url() } })
      }
      onClose={props.onClose}
    >
      <TextField
        label="Address"
        type="url"
        required
        data-autofocus
        placeholder="https://"
        hint="The model’s provider gets the address. The hub never fetches it."
        value={url()}
        onValue={setUrl}
      />
      <SelectField
        label="Kind"
        hint="Most providers take images and text only."
        options={MODALITIES}
        value={modality()}
        onValue={(value) => setModality(value as InputPart['modality'])}
      />
    </FormModal>
  );
}
