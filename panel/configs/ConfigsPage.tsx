import FileCog from 'lucide-solid/icons/file-cog';
import FileText from 'lucide-solid/icons/file-text';
import Plus from 'lucide-solid/icons/plus';
import { createMemo, For, type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { navigate } from '../context/route.ts';
import { createQuery } from '../hub/query.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { IconButton } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { onReturn } from '../ui/on-return.ts';
import { NewFileDialog } from './dialogs.tsx';
import { FileEditor } from './FileEditor.tsx';
import { configHref, type FileRef, fileName, KIND_IDS, KINDS } from './kinds.ts';
import './configs.css';

export default function ConfigsPage(): JSX.Element {
  const { hub, route, phone, showDialog } = usePanel();
  const library = createQuery(() => hub.client.config.list.query());
  onReturn(library.reload);
  const open = createMemo((): FileRef | undefined => {
    const [segment, id] = route().path;
    const kind = KIND_IDS.find((each) => each === segment);
    return kind && id ? { kind, id } : undefined;
  });

  function onMoved(file: FileRef | undefined): void {
    library.reload();
    navigate(file ? configHref(file) : '#/configs');
  }

  return (
    <div class="configs">
      <Show when={!phone() || !open()}>
        <div class="config-list">
          <PageHeader title="Configurations" />
          <nav class="page-scroll" aria-label="Configuration files">
            <Show when={library.error()}>{(cause) => <NoticeBox tone="failed">{cause()}</NoticeBox>}</Show>
            <For each={KIND_IDS}>
              {(kind) => (
                <>
                  <div class="config-kind row small">
                    <div class="grow">
                      <h2>{KINDS[kind].label}</h2>
                      <p class="muted">{KINDS[kind].about}</p>
                    </div>
                    <IconButton
                      label={`New ${kind} file`}
                      blocked={hub.offline()}
                      onClick={() =>
                        showDialog((dialog) => <NewFileDialog {...dialog} kind={kind} onCreated={onMoved} />)
                      }
                    >
                      <Plus />
                    </IconButton>
                  </div>
                  <For each={library.value()?.[kind]}>
                    {(id) => (
                      <a
                        class="nav-link row"
                        href={configHref({ kind, id })}
                        aria-current={open()?.kind === kind && open()?.id === id ? 'page' : undefined}
                      >
                        <FileText />
                        <span class="truncate">{fileName({ kind, id })}</span>
                      </a>
                    )}
                  </For>
                </>
              )}
            </For>
          </nav>
        </div>
      </Show>
      <Show
        when={open()}
        keyed
        fallback={
          <Show when={!phone()}>
            <Empty icon={<FileCog />} title="Pick a file to edit">
              A session needs none of these. Use a launch file and a worker file when you want containers, another
              worker or settings that the new-session dialog does not offer.
            </Empty>
          </Show>
        }
      >
        {(file) => <FileEditor file={file} onMoved={onMoved} />}
      </Show>
    </div>
  );
}
