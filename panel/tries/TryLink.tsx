import Columns3 from 'lucide-solid/icons/columns-3';
import { type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { usePanel } from '../context/panel.ts';
import { triesHref } from './route.ts';

/** Leads from a try to the comparison. Nothing for any other session. */
export function TryLink(props: { session: Session }): JSX.Element {
  const { phone } = usePanel();
  return (
    <Show when={props.session.tries}>
      {(link) => (
        <a class="button" data-variant="ghost" data-size="sm" href={triesHref(link().id)}>
          <Columns3 />
          <span classList={{ 'sr-only': phone() }}>
            Try {link().number} of {link().count}
          </span>
        </a>
      )}
    </Show>
  );
}
