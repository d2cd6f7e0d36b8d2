import { join } from 'node:path';
import { textPart } from '../../protocol/content.ts';
import type { EntryBody } from '../../protocol/entries.ts';
import { newSessionRecord } from '../../src/hub/sessions/session.ts';
import { openDatabase } from '../../src/hub/store/database.ts';
import { EntryRows } from '../../src/hub/store/entry-rows.ts';
import { Meta } from '../../src/hub/store/meta.ts';
import { SessionRows } from '../../src/hub/store/session-rows.ts';

/** One run of ten entries: a message, a command, its result and an answer. */
function runEntries(run: number): EntryBody[] {
  const ids = { workerId: 'w', requestId: `q${run}`, runId: `r${run}` };
  const call = { id: 'c1', name: 'run_command', arguments: { command: `make test TARGET=module${run}` } };
  const output = textPart(`[[state]]: exited\n[[exit_code]]: 0\n\nstdout (24 bytes):\n12 tests passed in 0.4 s\n`);
  const events: [string, unknown][] = [
    ['input_admitted', { operation: 'message' }],
    ['run_started', {}],
    ['input_committed', {}],
    ['model_response', { content: [textPart('I will run the tests.')], invokes: [call] }],
    ['tool_calls', [call]],
    ['tool_results', [{ invoke_return: { query: call, output } }]],
    ['persisted', { boundary: 'step_finished' }],
    ['model_response', { content: [textPart(`The tests of **module${run}** pass, so nothing needs to change.`)] }],
    ['run_finished', { status: 'completed', error: '', exchanges: 2, durable: true }],
  ];
  return [
    {
      kind: 'input',
      requestId: ids.requestId,
      operation: 'message',
      content: [textPart(`Please check module${run}.`)],
    },
    ...events.map(
      ([event, data], index): EntryBody => ({ kind: 'event', event, ...ids, sequence: run * 9 + index + 1, data }),
    ),
  ];
}

/** Writes a `hub.db` holding sessions of the given lengths, in entries. */
export function seedDataDirectory(dataDir: string, lengths: Record<string, number>): void {
  using db = openDatabase(join(dataDir, 'hub.db'));
  const [sessions, entries] = [new SessionRows(db), new EntryRows(db)];
  let cursor = 0;
  db.transaction(() => {
    for (const [id, length] of Object.entries(lengths)) {
      const key = sessions.insert(id, newSessionRecord({}));
      for (let run = 0; run < length / 10; run++) {
        for (const body of runEntries(run)) entries.insert(++cursor, key, Date.now(), JSON.stringify(body));
      }
    }
    new Meta(db).setNumber('cursor', cursor);
  })();
}
