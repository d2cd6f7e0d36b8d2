import type { JSX } from 'solid-js';
import { NOTICE_EVENTS, type NoticeEvent } from '../../protocol/notifications.ts';
import { CheckField } from '../ui/CheckField.tsx';
import { CheckGroup } from '../ui/CheckGroup.tsx';

export type Choices = { events: NoticeEvent[]; details: boolean };

export const EVENT_WORDS: Record<NoticeEvent, string> = {
  'needs-you': 'Needs you',
  finished: 'Finished',
  failed: 'Failed',
};

export function NoticeChoices(props: {
  value: Choices;
  detailsHint: string;
  onChange: (choices: Choices) => void;
}): JSX.Element {
  const change = (part: Partial<Choices>): void =>
    props.onChange({ events: [...props.value.events], details: props.value.details, ...part });
  return (
    <>
      <CheckGroup
        legend="When a task"
        isInline
        options={NOTICE_EVENTS.map((value) => ({ value, label: EVENT_WORDS[value] }))}
        chosen={props.value.events}
        onChosen={(events) => change({ events })}
      />
      <CheckField hint={props.detailsHint} checked={props.value.details} onChecked={(details) => change({ details })}>
        Include calls, questions and errors
      </CheckField>
    </>
  );
}
