import { createEffect, createMemo, ErrorBoundary, type JSX, lazy, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { usePanel } from '../context/panel.ts';
import { Guard } from '../ui/Guard.tsx';
import { onShortcut } from '../ui/keys.ts';
import { popups } from '../ui/load-popups.ts';
import { Toasts, toast } from '../ui/Toasts.tsx';
import { Palette } from './dialogs.ts';
import { HubBanner } from './HubBanner.tsx';
import { pagesFor } from './pages.ts';
import { Sidebar } from './Sidebar.tsx';

const HomePage = lazy(() => import('./HomePage.tsx'));

export function Shell(): JSX.Element {
  const panel = usePanel();
  const page = createMemo(() => pagesFor(panel.hub).find((each) => each.id === panel.route().page));

  /** A phone has no room for it at the side. */
  const isSidebarPage = (): boolean => panel.phone() && panel.route().page === 'sessions';

  createEffect(() => {
    const waiting = panel.hub.approvals.length;
    const place = page()?.link?.label ?? panel.hub.titleOf(panel.route().path[0] ?? '');
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${place ? `${place} · ` : ''}simplex-hub`;
  });

  // Fetched along with the menus, so that it still opens while the hub is away.
  createEffect(() => popups() && Palette.preload().catch(() => undefined));

  onShortcut('k', () => {
    if (panel.dialog() === Palette) panel.showDialog(undefined);
    else if (!panel.dialog()) panel.showDialog(Palette);
  });

  function dialogFailed(error: unknown): undefined {
    console.error(error);
    panel.showDialog(undefined);
    toast('This dialog could not be loaded. Reload the page once the hub is running.', 'failed');
  }

  return (
    <div class="shell">
      <Show when={!panel.phone() && !page()?.fullViewport}>
        <Sidebar />
      </Show>
      <main class="main">
        <HubBanner />
        <Show when={isSidebarPage() ? Sidebar : (page()?.component ?? HomePage)} keyed>
          {(component) => (
            <Guard>
              <Dynamic component={component} />
            </Guard>
          )}
        </Show>
      </main>
      <Show when={panel.dialog()} keyed>
        {(dialog) => (
          <ErrorBoundary fallback={dialogFailed}>
            <Dynamic component={dialog} onClose={() => panel.dialog() === dialog && panel.showDialog(undefined)} />
          </ErrorBoundary>
        )}
      </Show>
      <Toasts />
    </div>
  );
}
