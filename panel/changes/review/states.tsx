import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import type { JSX } from 'solid-js';
import { useHub } from '../../hub/context.tsx';
import { Button } from '../../ui/Button.tsx';
import { Empty } from '../../ui/Empty.tsx';
import { Spinner } from '../../ui/Spinner.tsx';
import { asSentence } from '../../ui/words.ts';

export function Waiting(props: { children: JSX.Element }): JSX.Element {
  const hub = useHub();
  return (
    <p class="changes-waiting row muted" role="status">
      <Spinner />
      {hub.offline() ? 'This loads once the hub is back.' : props.children}
    </p>
  );
}

export function LoadProblem(props: { title: string; problem: string | undefined; onRetry: () => void }): JSX.Element {
  const hub = useHub();
  return (
    <Empty
      icon={<CircleAlert />}
      title={props.title}
      actions={
        <Button blocked={hub.offline()} onClick={props.onRetry}>
          Try again
        </Button>
      }
    >
      {asSentence(props.problem ?? '')}
    </Empty>
  );
}
