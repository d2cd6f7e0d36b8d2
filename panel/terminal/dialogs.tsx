import { Dialog } from '@kobalte/core/dialog';
import { createSignal, type JSX } from 'solid-js';
import { TERMINAL_LIMITS, type Terminal } from '../../protocol/terminal.ts';
import { useHub } from '../hub/context.tsx';
import { Button } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { TextField } from '../ui/Field.tsx';
import { FormModal, Modal, type ModalProps } from '../ui/Modal.tsx';

export type Wanted = { name?: string; command?: string | string[] };

export function CommandDialog(props: ModalProps & { onCreate: (wanted: Wanted) => Promise<void> }): JSX.Element {
  const hub = useHub();
  const [command, setCommand] = createSignal('');
  const [name, setName] = createSignal('');
  return (
    <FormModal
      title="New terminal"
      submit="Create"
      blocked={hub.offline()}
      onSubmit={() => props.onCreate({ command: command().trim() || undefined, name: name().trim() || undefined })}
      onClose={props.onClose}
    >
      <TextField
        label="Command"
        hint="Runs where the worker runs. Its output stays until you close it. Leave it empty for a shell."
        value={command()}
        onValue={setCommand}
        data-autofocus
      />
      <TextField
        label="Name"
        placeholder="The program’s name"
        maxLength={TERMINAL_LIMITS.nameLength}
        value={name()}
        onValue={setName}
      />
    </FormModal>
  );
}

export function CloseDialog(props: ModalProps & { terminal: Terminal; onConfirm: () => Promise<void> }): JSX.Element {
  const hub = useHub();
  return (
    <FormModal
      title={`Close ${props.terminal.name}?`}
      submit="Close terminal"
      danger
      blocked={hub.offline()}
      onSubmit={props.onConfirm}
      onClose={props.onClose}
    >
      <p class="muted">The program in it is ended, for everyone who is looking at it. The conversation stays.</p>
    </FormModal>
  );
}

export function AttachDialog(props: ModalProps & { command: string }): JSX.Element {
  return (
    <Modal onClose={props.onClose}>
      <div class="dialog-head row">
        <Dialog.Title>Attach from a shell</Dialog.Title>
      </div>
      <div class="dialog-body stack">
        <p class="muted">Run this on the hub’s host, as the user that runs the hub. Ctrl-B, then D, detaches.</p>
        <div class="terminal-attach row">
          <code class="grow">{props.command}</code>
          <CopyButton text={props.command} label="Copy command" />
        </div>
      </div>
      <div class="dialog-foot row">
        <Button onClick={props.onClose}>Done</Button>
      </div>
    </Modal>
  );
}
