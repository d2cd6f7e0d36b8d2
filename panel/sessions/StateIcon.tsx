import CircleDot from 'lucide-solid/icons/circle-dot';
import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import CircleX from 'lucide-solid/icons/circle-x';
import Moon from 'lucide-solid/icons/moon';
import Power from 'lucide-solid/icons/power';
import Unplug from 'lucide-solid/icons/unplug';
import type { Component, JSX } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { ShownState } from '../hub/session-status.ts';
import type { Tone } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';

export const STATE_LOOKS: Record<ShownState, { icon: Component; tone: Tone }> = {
  'needs-you': { icon: CircleAlert, tone: 'attention' },
  working: { icon: Spinner, tone: 'working' },
  idle: { icon: CircleDot, tone: 'neutral' },
  starting: { icon: Spinner, tone: 'neutral' },
  stopping: { icon: Spinner, tone: 'neutral' },
  disconnected: { icon: Unplug, tone: 'neutral' },
  'run-failed': { icon: CircleX, tone: 'failed' },
  unfinished: { icon: CircleAlert, tone: 'attention' },
  failed: { icon: CircleX, tone: 'failed' },
  stopped: { icon: Power, tone: 'neutral' },
  asleep: { icon: Moon, tone: 'neutral' },
};

export function StateIcon(props: { state: ShownState }): JSX.Element {
  return <Dynamic component={STATE_LOOKS[props.state].icon} />;
}
