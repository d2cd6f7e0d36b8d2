import { For, type JSX, Show } from 'solid-js';
import type { CheckVerdict } from '../../protocol/changes.ts';
import { isAtWork, type Try } from '../../protocol/tries.ts';
import { UpdateButton } from '../changes/landing/UpdateButton.tsx';
import { PathList } from '../changes/review/PathList.tsx';
import { useHub } from '../hub/context.tsx';
import { Markdown } from '../markdown/Markdown.tsx';
import { Output } from '../transcript/tools/Output.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { asSentence } from '../ui/words.ts';

/** The same thing of each try, side by side where there is room. */
export function Columns(props: { tries: Try[]; children: (shown: Try) => JSX.Element }): JSX.Element {
  return (
    <div class="tries-grid">
      <For each={props.tries}>
        {(shown) => (
          <div class="try-cell" data-try={shown.number}>
            <p class="row small muted">
              <span class="try-number">{shown.number}</span>
              <span class="truncate">{shown.label}</span>
            </p>
            {props.children(shown)}
          </div>
        )}
      </For>
    </div>
  );
}

export function Answers(props: { tries: Try[] }): JSX.Element {
  return (
    <section aria-label="Answers">
      <h2>Answers</h2>
      <Columns tries={props.tries}>
        {(shown) => (
          <>
            <Show when={shown.error && !isAtWork(shown)}>
              <NoticeBox tone={shown.state === 'failed' ? 'failed' : 'neutral'}>{asSentence(shown.error)}</NoticeBox>
            </Show>
            <Show when={!shown.answer && (isAtWork(shown) || !shown.error)}>
              <p class="muted">{isAtWork(shown) ? 'Still at work.' : 'It gave no answer.'}</p>
            </Show>
            <Show when={shown.answer}>
              {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
              <div class="try-answer" tabindex="0">
                <Markdown text={shown.answer} />
              </div>
            </Show>
          </>
        )}
      </Columns>
    </section>
  );
}

function detailOf(verdict: CheckVerdict): JSX.Element {
  if ('check' in verdict)
    return <Output label={verdict.check.command} text={verdict.check.output || '(no output)'} fromEnd />;
  return (
    <NoticeBox tone="attention">
      {verdict.status === 'conflict' ? 'These files conflict with the base.' : asSentence(verdict.reason)}
      <PathList paths={verdict.files} />
    </NoticeBox>
  );
}

export function CheckOutputs(props: { tries: Try[] }): JSX.Element {
  const hub = useHub();
  const isMendable = ({ check }: Try): boolean => check?.status === 'check-failed' || check?.status === 'conflict';
  return (
    <Show when={props.tries.some(({ check }) => check)}>
      <section aria-label="Checks">
        <h2>Checks</h2>
        <Columns tries={props.tries}>
          {(shown) => (
            <>
              {shown.check ? detailOf(shown.check) : <p class="muted">Not checked as it is now.</p>}
              <Show when={isMendable(shown) && hub.session(shown.sessionId)}>
                {(session) => <UpdateButton session={session()}>Hand it to the agent</UpdateButton>}
              </Show>
            </>
          )}
        </Columns>
      </section>
    </Show>
  );
}
