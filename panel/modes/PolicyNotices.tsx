import { For, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { revealHidden } from '../../protocol/text.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { whyNoSandbox } from './mode-choices.ts';
import './modes.css';

/** Says where a session's mode or rules promise more than its worker can keep. */
export function PolicyNotices(props: { session: Session }): JSX.Element {
  const count = (): number => props.session.ruleWarnings.length;
  return (
    <>
      <Show when={props.session.confirmMode === 'auto' && whyNoSandbox(props.session)}>
        {(why) => (
          <NoticeBox tone="attention">
            <p class="policy-text">Auto mode works as Ask here. {why()}</p>
          </NoticeBox>
        )}
      </Show>
      <Show when={props.session.worker?.ungated}>
        {(gaps) => (
          <NoticeBox tone="attention">
            <details class="policy-text">
              <summary>Not everything that this agent does is gated</summary>
              <For each={gaps()}>{(gap) => <p>{revealHidden(gap)}</p>}</For>
            </details>
          </NoticeBox>
        )}
      </Show>
      <Show when={count() > 0}>
        <NoticeBox tone="attention">
          <details class="policy-text">
            <summary>{count() === 1 ? 'A deny rule' : `${count()} deny rules`} may not hold in this session</summary>
            <For each={props.session.ruleWarnings}>{(warning) => <p>{revealHidden(warning)}</p>}</For>
            <a href="#/rules">Go to the rules</a>
          </details>
        </NoticeBox>
      </Show>
    </>
  );
}
