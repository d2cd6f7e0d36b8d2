/** An MCP server over stdio whose tools each misbehave in one way. Its argument is a file for a line per start. */
import { spawn } from 'node:child_process';
import { appendFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';

appendFileSync(process.argv[2], `${process.pid} ${spawn('sleep', ['600'], { stdio: 'ignore' }).pid}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (said) => ({ content: [{ type: 'text', text: said }] });
const flood = (piece) => process.stdout.write(piece, () => setImmediate(flood, piece));

const TOOLS = {
  fine: () => text('all is well'),
  hang() {},
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  die() {
    writeSync(2, `out of luck with ${process.env.SERVICE_TOKEN}\n`);
    process.exit(3);
  },
  chatter: () => void flood('y\n'.repeat(10_000)),
  endless: () => void flood('x'.repeat(1_000_000)),
  long: () => text('z'.repeat(1_000_000)),
  refuse: () => ({ ...text('no such ticket'), isError: true }),
  grow() {
    TOOLS.grown = TOOLS.fine;
    send({ method: 'notifications/tools/list_changed' });
    return text('grown');
  },
};

function answer({ method, params }) {
  if (method === 'tools/call') return TOOLS[params.name]();
  if (method === 'initialize') {
    const serverInfo = { name: 'unruly', version: '1' };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: { listChanged: true } }, serverInfo };
  }
  if (method !== 'tools/list') return {};
  if (!params.cursor) return { tools: [{ inputSchema: 'nonsense' }], nextCursor: 'rest' };
  return { tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: 'object' } })) };
}

console.log('Listening, and logging where it should not');
createInterface({ input: process.stdin }).on('line', (line) => {
  const request = JSON.parse(line);
  const result = request.id === undefined ? undefined : answer(request);
  if (result) send({ id: request.id, result });
});
