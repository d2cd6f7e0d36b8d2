import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { writeFiles } from '../worker/support/bench.ts';
import { API_NAMES, call, command, hang, startProvider } from '../worker/support/provider.ts';

const EVERYTHING = `${ROOT}node_modules/@modelcontextprotocol/server-everything/dist/index.js`;
const KEY = 'made-up-key-0123456789';
const FILES = {
  'src/price.sh': 'price() { echo 8; }\n',
  'test.sh': '. src/price.sh; [ "$(price)" = 9 ] && echo "1 passed"\n',
  'log.txt': `${'A long line of the build log. '.repeat(14)}\n`.repeat(90),
};

test.each(API_NAMES)(
  'over %s: search, read, edit, test, use MCP and an image, overflow the context, be cancelled, go on',
  async (api) => {
    const workspace = tempDir();
    writeFiles(workspace, FILES);
    /** Gives `reply` if the request holds what the step before should have brought. */
    const after = (seen, reply) => (body) =>
      JSON.stringify(body.messages ?? body.input).includes(seen)
        ? { reasoning: 'Next.', ...reply }
        : `I did not see ${seen}.`;
    const script = [
      after('Make the price 9.', call('search_text', { pattern: 'price\\(\\)' })),
      after('src/price.sh:1:', call('read_text', { path: 'src/price.sh' })),
      after('echo 8', call('str_replace_edit', { path: 'src/price.sh', old_text: 'echo 8', new_text: 'echo 9' })),
      after('echo 9', command('sh test.sh')),
      after('1 passed', {
        calls: [
          ['mcp__all__get-sum', { a: 40, b: 2 }],
          ['mcp__all__get-tiny-image', {}],
        ],
      }),
      after('40 and 2 is 42', call('list_files')),
      after('iVBORw0KGgo', { calls: Array(4).fill(['read_text', { path: 'log.txt' }]) }),
      after('Write the summary', { text: 'The price is 9, and its test passes.' }),
      hang,
      (body) => (/its test passes.*Go on\./.test(JSON.stringify(body)) ? 'All done.' : 'I have forgotten.'),
    ];
    const provider = await startProvider(script, { key: KEY, window: 30_000, models: [{ id: 'm' }] });
    const mcpServers = { all: { command: process.execPath, args: [EVERYTHING, 'stdio'] } };
    const settings = { mcpServers, models: { m: { price: { input: 1, output: 5 } } } };
    await using hub = await startHub({ settings, env: { MODEL_API_KEY: KEY } });
    await hub.api.session.create.mutate({
      id: 's',
      spec: { workspace, baseUrl: `${provider.url}/v1`, model: 'm', api },
    });
    await hub.api.session.setConfirmMode.mutate({ id: 's', mode: 'approve' });

    const first = await hub.api.session.send.mutate({ id: 's', text: 'Make the price 9.' });
    await until(async () => script.length === 1 || (await hub.session('s')).requests[0].endedAt);
    expect((await hub.entries('s')).filter(({ event }) => event === 'run_finished')).toEqual([]);
    await hub.api.session.cancel.mutate({ id: 's' });
    expect(await hub.outcome('s', first.requestId)).toMatchObject({
      status: 'cancelled',
      auto_compact: { succeeded: 1 },
    });
    const second = await hub.api.session.send.mutate({ id: 's', text: 'Go on.' });
    expect((await hub.outcome('s', second.requestId)).status).toBe('completed');

    const responses = (await hub.entries('s')).filter(({ event }) => event === 'model_response');
    expect(responses.at(-1).data.content[0].raw).toBe('All done.');
    expect(readFileSync(join(workspace, 'src/price.sh'), 'utf8')).toContain('echo 9');
    expect(provider.faults).toEqual([]);
    expect((await hub.session('s')).cost).toEqual({ usd: expect.any(Number), partial: false });
  },
);
