import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import { ErrorBoundary, type JSX, onCleanup } from 'solid-js';
import { errorMessage } from '../../protocol/text.ts';
import { Button } from './Button.tsx';
import { Empty } from './Empty.tsx';

/** Keeps a failure inside its region. The usual one is code that loads on demand while the hub is away or upgraded. */
export function Guard(props: { children: JSX.Element }): JSX.Element {
  return (
    <ErrorBoundary
      fallback={(error: unknown, reset) => {
        console.error(error);
        // What failed in one session must not hide the others.
        window.addEventListener('hashchange', reset);
        onCleanup(() => window.removeEventListener('hashchange', reset));
        return (
          <Empty
            icon={<CircleAlert />}
            title="This part of the panel failed"
            actions={<Button onClick={() => location.reload()}>Reload</Button>}
          >
            {errorMessage(error)}
          </Empty>
        );
      }}
    >
      {props.children}
    </ErrorBoundary>
  );
}
