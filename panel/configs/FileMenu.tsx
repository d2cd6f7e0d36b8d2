import Copy from 'lucide-solid/icons/copy';
import Ellipsis from 'lucide-solid/icons/ellipsis';
import Pencil from 'lucide-solid/icons/pencil';
import Trash from 'lucide-solid/icons/trash';
import Undo from 'lucide-solid/icons/undo-2';
import { type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { NameDialog } from './dialogs.tsx';
import type { Edit } from './edit.ts';
import { type FileRef, fileName } from './kinds.ts';

/** `onMoved` names the file to show after the library has changed, or none. */
export type FileProps = { file: FileRef; onMoved: (file: FileRef | undefined) => void };

export function FileMenu(props: FileProps & { edit: Edit }): JSX.Element {
  const { hub, showDialog } = usePanel();
  const { file, edit } = props;

  const Duplicate = (dialog: ModalProps): JSX.Element => (
    <NameDialog
      {...dialog}
      title={`Save a copy of ${fileName(file)}`}
      submit="Save copy"
      initial={`${file.id}-copy`}
      onName={async (id) => {
        await edit.saveAs(id);
        props.onMoved({ ...file, id });
      }}
    />
  );

  const Rename = (dialog: ModalProps): JSX.Element => (
    <NameDialog
      {...dialog}
      title={`Rename ${fileName(file)}`}
      submit="Rename"
      initial={file.id}
      onName={async (newId) =>
        props.onMoved(
          await edit.withRevision((revision) => hub.client.config.rename.mutate({ ...file, newId, revision })),
        )
      }
    />
  );

  const Delete = (dialog: ModalProps): JSX.Element => (
    <FormModal
      {...dialog}
      title={`Delete ${fileName(file)}?`}
      submit="Delete"
      danger
      blocked={hub.offline()}
      onSubmit={async () => {
        await edit.withRevision((revision) => hub.client.config.delete.mutate({ ...file, revision }));
        edit.discard();
        props.onMoved(undefined);
      }}
    >
      <p class="muted">Sessions that were made from it keep their own copy.</p>
    </FormModal>
  );

  return (
    <Menu button={{ 'aria-label': 'File actions', 'data-icon': true }} face={<Ellipsis />}>
      <MenuItem icon={Copy} onSelect={() => showDialog(Duplicate)}>
        Save a copy…
      </MenuItem>
      <Show
        when={edit.dirty()}
        fallback={
          <MenuItem icon={Pencil} onSelect={() => showDialog(Rename)}>
            Rename…
          </MenuItem>
        }
      >
        <MenuItem icon={Undo} onSelect={edit.discard}>
          Discard changes
        </MenuItem>
      </Show>
      <Show when={edit.saved()}>
        <MenuItem icon={Trash} danger onSelect={() => showDialog(Delete)}>
          Delete…
        </MenuItem>
      </Show>
    </Menu>
  );
}
