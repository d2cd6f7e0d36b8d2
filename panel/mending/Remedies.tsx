import { For, type JSX, lazy } from 'solid-js';
import type { Scope } from '../../protocol/scopes.ts';
import type { Session } from '../../protocol/session.ts';
import { returnToComposer } from '../composer/focus.ts';
import { usePanel } from '../context/panel.ts';
import { navigate, sessionHref } from '../context/route.ts';
import { CHANGE_SPEC, opens, RESTART, RESTORE, type SessionAction, START } from '../sessions/actions.tsx';
import { Button } from '../ui/Button.tsx';
import { attempt } from '../ui/Toasts.tsx';
import type { Remedy } from './obstacle.ts';

const SignIn = lazy(async () => ({ default: (await import('../sessions/new/AgentReadiness.tsx')).SessionSignIn }));

const REMEDIES: Record<Exclude<Remedy, 'sign-in'>, Pick<SessionAction, 'label' | 'run'>> = {
  logs: {
    label: 'Show logs',
    run(panel, { id }) {
      if (panel.route().page !== 's') navigate(sessionHref(id));
      panel.inspect('logs');
    },
  },
  change: { ...CHANGE_SPEC, label: 'Change settings…' },
  retry: { ...START, label: 'Try again' },
  resume: { ...START, label: 'Resume' },
  'start-here': { ...START, label: 'Start one here' },
  restart: RESTART,
  restore: RESTORE,
  key: { label: 'Replace the key…', run: opens(() => import('./ReplaceKeyDialog.tsx')) },
  model: { ...CHANGE_SPEC, label: 'Choose another model…' },
  address: { ...CHANGE_SPEC, label: 'Correct the address…' },
  budget: { label: 'Raise the budget…', run: opens(() => import('../composer/CostDialog.tsx')) },
  continue: {
    label: 'Continue run',
    run: ({ hub }, { id }) => attempt('continue', hub.client.session.continue.mutate({ id })),
  },
};

const LESSER_SCOPES: Partial<Record<Remedy, Scope>> = { logs: 'read', continue: 'send' };

export default function Remedies(props: { session: Session; names: Remedy[] }): JSX.Element {
  const panel = usePanel();

  function mend(remedy: keyof typeof REMEDIES): void {
    returnToComposer();
    REMEDIES[remedy].run(panel, props.session);
  }

  return (
    <For each={props.names.filter((remedy) => panel.hub.can(LESSER_SCOPES[remedy] ?? 'admin'))}>
      {(remedy) =>
        remedy === 'sign-in' ? (
          <SignIn session={props.session} />
        ) : (
          <Button
            size="sm"
            variant={remedy === 'logs' ? 'ghost' : 'secondary'}
            blocked={panel.hub.offline()}
            onClick={() => mend(remedy)}
          >
            {REMEDIES[remedy].label}
          </Button>
        )
      }
    </For>
  );
}
