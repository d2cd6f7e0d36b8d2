import type { JSX } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { CheckField } from '../../ui/CheckField.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { asSentence } from '../../ui/words.ts';

export type UnlandedChoice = 'keep' | 'discard';

/** Asks what becomes of a deleted session's work. Neither answer is given in advance. */
export function UnlandedWork(props: {
  session: Session;
  refusal: string | undefined;
  /** The refusal names files that no branch can keep. */
  hasUnheldFiles: boolean;
  choice: UnlandedChoice | undefined;
  onChoice: (choice: UnlandedChoice) => void;
}): JSX.Element {
  const known = (): string =>
    `Its changes to ${plural(props.session.changes?.files ?? 0, 'file')} have not landed on ${props.session.checkout?.base}.`;
  return (
    <>
      <NoticeBox tone="attention" role="alert">
        {props.refusal ? asSentence(props.refusal) : known()}
      </NoticeBox>
      <CheckField group="unlanded" checked={props.choice === 'keep'} onChecked={() => props.onChoice('keep')}>
        {props.hasUnheldFiles ? 'Discard those files, and keep the rest' : 'Keep the work'} on a branch in your
        repository
      </CheckField>
      <CheckField group="unlanded" checked={props.choice === 'discard'} onChecked={() => props.onChoice('discard')}>
        Discard the work for good
      </CheckField>
    </>
  );
}
