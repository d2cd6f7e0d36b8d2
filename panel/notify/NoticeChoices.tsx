import { For, type JSX } from 'solid-js';
import { NOTICE_EVENTS, type NoticeEvent } from '../../protocol/notifications.ts';
import { Checkbox, toggled } from '../ui/Checkbox.tsx';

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
      <fieldset class="checkboxes" data-inline>
        <legend>When a task</legend>
        <For each={NOTICE_EVENTS}>
          {(event) => (
            <Checkbox
              label={EVENT_WORDS[event]}
              checked={props.value.events.includes(event)}
              onChange={(isOn) => change({ events: toggled(props.value.events, event, isOn) })}
            />
          )}
        </For>
      </fieldset>
      <Checkbox
        label="Include calls, questions and errors"
        hint={props.detailsHint}
        checked={props.value.details}
        onChange={(details) => change({ details })}
      />
    </>
  );
}
