import ChevronLeft from 'lucide-solid/icons/chevron-left';
import { type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { concerns } from '../hub/family.ts';

/** The bar at the top of a page. On a phone it leads back, and counts the approvals that wait out of sight. */
export function PageHeader(props: { title: string; back?: string; children?: JSX.Element }): JSX.Element {
  const panel = usePanel();
  const elsewhere = (): number => {
    const { page, path } = panel.route();
    return page === 'inbox' ? 0 : panel.hub.approvals.filter((approval) => !concerns(approval, path[0])).length;
  };
  return (
    <header class="bar row">
      <Show when={panel.phone()}>
        <a class="button bar-back" data-variant="ghost" href={props.back ?? '#/'}>
          <ChevronLeft />
          <span class="sr-only">Back</span>
          <Show when={elsewhere()}>
            <span class="badge" data-tone="attention">
              {elsewhere()}
              <span class="sr-only"> waiting elsewhere</span>
            </span>
          </Show>
        </a>
      </Show>
      <h1 class="truncate">{props.title}</h1>
      {props.children}
    </header>
  );
}
