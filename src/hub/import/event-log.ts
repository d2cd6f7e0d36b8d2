import { createReadStream } from 'node:fs';
import { z } from 'zod';
import type { EntryBody } from '../../../protocol/entries.ts';
import { isTooDeep, parseJson } from '../../../protocol/json.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { linesOf } from '../../system/lines.ts';
import { timeSchema } from './hub-file.ts';

const EVENT_START = '{"type":"event"';

const lineSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('event'),
    event: z.string().min(1),
    worker_id: z.string().catch(''),
    request_id: z.string().catch(''),
    run_id: z.string().catch(''),
    sequence: z
      .union([z.int().min(1), z.string().regex(/^\d{1,20}$/)])
      .nullable()
      .catch(null),
    data: z
      .unknown()
      .refine((data) => !isTooDeep(data))
      .default({}),
    received_at: timeSchema,
    issues: z.array(z.string()).catch([]),
  }),
  z.object({
    type: z.literal('hub_log_omission'),
    dropped_records: z.number().optional(),
    reason: z.string().optional(),
  }),
]);

/** `at` is `null` where the line has no time. */
export type OldEntry = { at: number | null; body: EntryBody };

function notice(code: string, message: string): OldEntry {
  return { at: null, body: { kind: 'notice', code, message } };
}

function readLine(text: string): OldEntry | undefined {
  const line = lineSchema.safeParse(parseJson(text)).data;
  if (line?.type === 'hub_log_omission') {
    const why = line.reason ? ` (${line.reason})` : '';
    return notice(
      'import-omission',
      `The original hub left ${line.dropped_records ?? 'some'} events out of its log here${why}.`,
    );
  }
  if (!line) return undefined;
  const { event, worker_id: workerId, request_id: requestId, run_id: runId, sequence, data, issues } = line;
  return {
    at: line.received_at,
    body: { kind: 'event', event, workerId, requestId, runId, sequence, data, ...(issues.length > 0 && { issues }) },
  };
}

/** The entries of a session's `events.jsonl`, in file order. A line that cannot be read becomes a notice. */
export async function* readEventLog(sessionDirectory: string): AsyncGenerator<OldEntry> {
  const fd = new GuardedFolder(sessionDirectory).open('events.jsonl');
  if (fd === null) return;
  const input = createReadStream('', { fd });
  let number = 0;
  for await (const line of linesOf(input)) {
    number++;
    const text = line.trim();
    if (text === '') continue;
    const entry = readLine(text);
    yield entry ?? notice('import-unreadable', `Line ${number} of events.jsonl is incomplete and was not imported.`);
    if (entry) continue;
    // After a crash, the next hub appended its first event to the torn line. Its own `raw` starts the same way.
    const starts = text.split(EVENT_START).slice(1).slice(-2);
    const appended =
      readLine(starts.map((part) => EVENT_START + part).join('')) ?? readLine(EVENT_START + starts.at(-1));
    if (appended) yield appended;
  }
}
