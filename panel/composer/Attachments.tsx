import FileText from 'lucide-solid/icons/file-text';
import Link from 'lucide-solid/icons/link';
import Paperclip from 'lucide-solid/icons/paperclip';
import X from 'lucide-solid/icons/x';
import { For, type JSX, lazy, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { IconButton } from '../ui/Button.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { attempt } from '../ui/Toasts.tsx';
import type { Draft } from './draft.ts';
import { type Attachment, MAX_ATTACHMENTS, readAttachment } from './read-attachment.ts';

const LinkDialog = lazy(() => import('./LinkDialog.tsx'));

function attach(draft: Draft, attachment: Attachment): void {
  if (draft.attachments().length >= MAX_ATTACHMENTS) throw new Error(`a message takes ${MAX_ATTACHMENTS} attachments.`);
  draft.setAttachments([...draft.attachments(), attachment]);
}

export async function attachFiles(draft: Draft, files: FileList): Promise<void> {
  for (const file of [...files]) {
    await attempt(
      `attach ${file.name}`,
      readAttachment(file).then((attachment) => attach(draft, attachment)),
    );
  }
}

export function attachPasted(draft: Draft, event: ClipboardEvent): void {
  const data = event.clipboardData;
  // Spreadsheets and word processors add a picture of the text that was copied.
  if (!data?.files.length || data.types.includes('text/plain')) return;
  event.preventDefault();
  void attachFiles(draft, data.files);
}

export function AttachMenu(props: { draft: Draft; blocked: string | false }): JSX.Element {
  const panel = usePanel();
  let picker: HTMLInputElement | undefined;
  function askForLink(): void {
    panel.showDialog((dialog) => (
      <LinkDialog onAttach={(link) => attach(props.draft, link)} onClose={dialog.onClose} />
    ));
  }
  return (
    <>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget: input }) => {
          if (input.files) void attachFiles(props.draft, input.files);
          input.value = '';
        }}
      />
      <Menu
        placement="top-start"
        button={{ 'aria-label': 'Attach', 'data-icon': true, blocked: props.blocked }}
        face={<Paperclip />}
      >
        <MenuItem icon={FileText} onSelect={() => picker?.click()}>
          Image or text file…
        </MenuItem>
        <May scope="admin">
          <MenuItem icon={Link} onSelect={askForLink}>
            Link…
          </MenuItem>
        </May>
      </Menu>
    </>
  );
}

export function AttachmentList(props: { draft: Draft }): JSX.Element {
  const { attachments, setAttachments } = props.draft;
  return (
    <Show when={attachments().length > 0}>
      <ul class="draft-attachments" aria-label="Attachments">
        <For each={attachments()}>
          {(attachment) => (
            <li class="row">
              <Show
                when={attachment.part.raw.startsWith('data:image/')}
                fallback={attachment.part.type === 'text' ? <FileText /> : <Link />}
              >
                <img src={attachment.part.raw} alt="" />
              </Show>
              <span class="truncate small">{attachment.name}</span>
              <IconButton
                label={`Remove ${attachment.name}`}
                onClick={() => setAttachments(attachments().filter((each) => each !== attachment))}
              >
                <X />
              </IconButton>
            </li>
          )}
        </For>
      </ul>
    </Show>
  );
}
