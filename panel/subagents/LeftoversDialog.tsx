import { For, type JSX } from 'solid-js';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import './subagents.css';

export default function LeftoversDialog(props: ModalProps & { problems: string[]; onCheck: () => void }): JSX.Element {
  return (
    <FormModal
      title="Subagent folders to check"
      submit="Check again"
      onSubmit={async () => props.onCheck()}
      onClose={props.onClose}
    >
      <p class="muted">
        These belong to no session. The hub deletes such a folder only once it can prove that its worker has ended. End
        the worker if there is one, then delete the folder.
      </p>
      <ul class="subagent-leftovers small">
        <For each={props.problems}>{(problem) => <li>{problem}</li>}</For>
      </ul>
    </FormModal>
  );
}
