import { type Accessor, createEffect, createSignal, onCleanup } from 'solid-js';
import type { ConfigKind, Problem } from '../../protocol/launch-config.ts';
import type { Endpoints } from '../../protocol/session.ts';
import { errorMessage } from '../../protocol/text.ts';
import { errorCode } from '../../router/client/core.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { CONFLICT_START } from './merge.ts';

/** `endpoints` is what a worker started by a valid launch file would be told to dial. */
export type Check = { text: string; problems: Problem[]; warnings?: Problem[]; endpoints?: Endpoints };

const PAUSE_MS = 250;

function unresolvedMerges(text: string): Problem[] {
  const message = 'Both edits changed these lines. Keep what you want and delete the three marker lines.';
  return text
    .split('\n')
    .flatMap((line, index) => (line === CONFLICT_START ? [{ line: index + 1, column: 1, message }] : []));
}

/** The hub's verdict on the editor's text, asked for when typing pauses. */
export function createCheck(kind: ConfigKind, text: Accessor<string | undefined>): Accessor<Check | undefined> {
  const { client } = useHub();
  const [settled, setSettled] = createSignal<string>();
  createEffect(() => {
    const timer = setTimeout(setSettled, PAUSE_MS, text());
    onCleanup(() => clearTimeout(timer));
  });

  async function check(text: string): Promise<Check> {
    const merges = unresolvedMerges(text);
    if (merges.length > 0) return { text, problems: merges };
    try {
      const { problems, warnings } = await client.config.validate.query({ kind, text });
      if (kind === 'worker' || problems.length > 0) return { text, problems, warnings };
      return { text, problems, ...(await client.config.preview.query({ launch: text })) };
    } catch (error) {
      if (errorCode(error) !== 'BAD_REQUEST') throw error;
      return { text, problems: [{ line: 1, column: 1, message: errorMessage(error) }] };
    }
  }

  return createQuery(() => {
    const paused = settled();
    return paused === undefined ? undefined : check(paused);
  }).value;
}
