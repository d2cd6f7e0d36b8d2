import Braces from 'lucide-solid/icons/braces';
import CircleStop from 'lucide-solid/icons/circle-stop';
import Info from 'lucide-solid/icons/info';
import Power from 'lucide-solid/icons/power';
import RotateCw from 'lucide-solid/icons/rotate-cw';
import Shield from 'lucide-solid/icons/shield';
import Unplug from 'lucide-solid/icons/unplug';
import { type Component, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { Notice, NoticeCode } from '../../../protocol/transcript/rows.ts';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { useTranscript } from '../base/context.ts';
import { details } from '../tools/load-details.ts';

const ICONS: Partial<Record<NoticeCode, Component>> = {
  cancel: CircleStop,
  mode: Shield,
  'link-lost': Unplug,
  'link-restored': Unplug,
  process: Power,
  retry: RotateCw,
  'unknown-event': Braces,
};

/** Routine news is one quiet line; trouble gets a box. Either keeps a peer's own words behind a toggle. */
export function Remark(props: { id: string; notice: Notice; actions?: JSX.Element }): JSX.Element {
  const { isOpen, toggle } = useTranscript();
  const open = (): boolean => isOpen(props.id, props.notice.unfolded);

  const Toggle = (): JSX.Element => (
    <Show when={props.notice.detail}>
      <button
        type="button"
        class="text-button"
        aria-expanded={open()}
        onClick={() => toggle(props.id, props.notice.unfolded)}
      >
        {props.notice.tone === 'failed' ? 'Error details' : 'Details'}
      </button>
    </Show>
  );
  const Detail = (): JSX.Element => (
    <Show when={open() && props.notice.detail}>
      {(detail) => (
        <div class="remark-detail">
          <Dynamic component={details()?.Output} label="As reported" text={detail()} />
        </div>
      )}
    </Show>
  );

  return (
    <div data-notice={props.notice.code}>
      <Show
        when={props.notice.tone !== 'plain'}
        fallback={
          <p class="remark">
            <Dynamic component={ICONS[props.notice.code] ?? Info} />
            <span>
              {props.notice.title} <span class="remark-hint">{props.notice.hint}</span> <Toggle />
            </span>
          </p>
        }
      >
        <NoticeBox tone={props.notice.tone === 'failed' ? 'failed' : 'attention'} actions={props.actions}>
          <strong>{props.notice.title}</strong>
          <p class="muted">
            {props.notice.hint} <Toggle />
          </p>
        </NoticeBox>
      </Show>
      <Detail />
    </div>
  );
}
