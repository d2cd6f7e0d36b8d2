import PanelLeft from 'lucide-solid/icons/panel-left';
import { type JSX, lazy, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { Overview } from '../overview/Overview.tsx';
import { StartBox } from '../start/StartBox.tsx';

const LimitedStartBox = lazy(() => import('../start/LimitedStartBox.tsx'));

/** What to start next, and how every task stands. On a phone the sidebar is a page of its own, one tap away. */
export default function HomePage(): JSX.Element {
  const panel = usePanel();
  return (
    <>
      <header class="bar row">
        <Show when={panel.phone()}>
          <a class="button" data-variant="ghost" data-icon href="#/sessions" aria-label="Sessions and pages">
            <PanelLeft />
          </a>
        </Show>
        <h1>Overview</h1>
      </header>
      <div class="page-scroll">
        <div class="home column">
          <May
            scope="admin"
            fallback={
              <May scope="send">
                <LimitedStartBox />
              </May>
            }
          >
            <StartBox />
          </May>
          <Overview />
        </div>
      </div>
    </>
  );
}
