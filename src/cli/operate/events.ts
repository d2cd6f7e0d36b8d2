import { InvalidArgumentError, Option } from 'commander';
import type { Entry } from '../../../protocol/entries.ts';
import { errorCode, type HubClient } from '../../../router/client/core.ts';
import { entryText } from '../common/entry-text.ts';
import { jsonText, paint, printLines } from '../common/output.ts';
import { hubCommand, withHub } from './command.ts';

const PAGE_ENTRIES = 2000;

type Flags = { follow?: boolean; after: number; tail?: number; json?: boolean; text?: boolean };

function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

function textLines(entry: Entry): string[] {
  const text = entryText(entry);
  if (!text) return [];
  const time = new Date(entry.at).toTimeString().slice(0, 8);
  return [`${paint(time, 'dim')}  ${text.replaceAll('\n', `\n${' '.repeat(time.length + 2)}`)}`];
}

/** The cursor that the last `count` entries follow. */
async function tailCursor(client: HubClient, id: string, count: number): Promise<number> {
  let before: number | undefined;
  for (let wanted = count + 1; wanted > 0; ) {
    const { entries, hasOlder } = await client.session.events.query({
      id,
      before,
      limit: Math.min(wanted, PAGE_ENTRIES),
    });
    wanted -= entries.length;
    before = entries[0]?.cursor;
    if (wanted > 0 && !hasOlder) return 0;
  }
  return before ?? 0;
}

/**
 * Waits for the entries that follow `after`; `undefined` once the session is deleted. Subscribing for one batch at a
 * time keeps the backlog of a slow reader in the hub's database.
 */
function nextBatch(client: HubClient, id: string, after: number): Promise<Entry[] | undefined> {
  return new Promise((resolve, reject) => {
    const subscription = client.session.onEvents.subscribe(
      { id, lastEventId: after },
      {
        onData({ data }) {
          resolve(data.entries);
          subscription.unsubscribe();
        },
        onError: (error) => (errorCode(error) === 'NOT_FOUND' ? resolve(undefined) : reject(error)),
        onComplete: () => resolve(undefined),
      },
    );
  });
}

export function main(args: string[]): Promise<number> {
  const command = hubCommand('events', "Prints a session's log: as text on a terminal, as JSON Lines elsewhere.", [
    'simplex-hub events build --follow',
    'simplex-hub events build > build.jsonl',
    'simplex-hub events build --tail 50 --text | less',
  ])
    .argument('<session>')
    .option('-f, --follow', 'keep printing new entries, also across restarts of the hub')
    .option('--after <cursor>', 'start after this entry', wholeNumber, 0)
    .addOption(new Option('--tail <count>', 'start with the newest entries').argParser(wholeNumber).conflicts('after'))
    .option('--json', 'print JSON Lines, even on a terminal')
    .addOption(new Option('--text', 'print text, even into a pipe').conflicts('json'));

  return withHub(command, args, async ({ client }) => {
    const [id = ''] = command.args;
    const flags = command.opts<Flags>();
    const asText = flags.text ?? (process.stdout.isTTY && !flags.json);
    let after = flags.tail === undefined ? flags.after : await tailCursor(client, id, flags.tail);
    const print = (entries: Entry[]): Promise<boolean> => {
      after = entries.at(-1)?.cursor ?? after;
      return printLines(entries.flatMap((entry) => (asText ? textLines(entry) : jsonText(entry))));
    };

    for (let hasNewer = true; hasNewer; ) {
      const page = await client.session.events.query({ id, after, limit: PAGE_ENTRIES }).catch((error: unknown) => {
        // The link dropped, and the subscription below takes over.
        if (!flags.follow || errorCode(error)) throw error;
      });
      if (!(await print(page?.entries ?? []))) return 0;
      hasNewer = page?.hasNewer ?? false;
    }
    while (flags.follow) {
      const entries = await nextBatch(client, id, after);
      if (!entries) throw new Error(`session "${id}" was deleted`);
      if (!(await print(entries))) break;
    }
    return 0;
  });
}
