/** A model without memory, which answers each message with one command, and the ledger that those commands write. */
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { textOf } from '../../landing/support.ts';

export const messageFor = (task) => `Do ${task}.`;
export const taskIn = (text) => text.match(/(?<=Do )[a-z]+-\d+/g)?.at(-1);
export const sessionOf = (task) => task.split('-')[0];
export const numberOf = (task) => Number(task.split('-')[1]);
export const taskOfCall = (call) => /^echo ([a-z]+-\d+) /.exec(call.arguments.command ?? '')?.[1];

/** It notes that it ran and with what rights, writes a file of its own, and notes that too. */
function commandFor(task, { ledger, outside }) {
  const steps = [
    `echo ${task} $(test -w ${outside} && echo full || echo confined) >> ${ledger}`,
    'sleep 0.03',
    `mkdir -p work && echo ${task} > work/${task} && echo ${task} wrote >> ${ledger}`,
  ];
  const staysBehind = sessionOf(task) === 'asking' && numberOf(task) % 4 === 0;
  return [...steps, ...(staysBehind ? ['setsid sleep 86400 >/dev/null 2>&1 &'] : [])].join('; ');
}

function replyTo({ messages, tools = [] }, places) {
  const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const task = taskIn(JSON.stringify(unanswered.filter(({ role }) => role === 'user')));
  const name = tools.map((tool) => tool.function.name).find((each) => each === 'run_command' || each === 'bash');
  if (!task || !name) return { content: 'done' };
  const input = { command: commandFor(task, places), ...(name === 'bash' && { description: 'A step' }) };
  const call = { name, arguments: JSON.stringify(input) };
  return { tool_calls: [{ index: 0, id: randomUUID(), type: 'function', function: call }] };
}

/** Confined commands may write in `folder`, and not in `outside`. */
export function startModel(folder, outside) {
  const ledger = join(folder, 'ledger');
  const server = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    async fetch(request) {
      const body = await request.json().catch(() => null);
      if (!body?.messages) return new Response(null, { status: 404 });
      const delta = { role: 'assistant', ...replyTo(body, { ledger, outside }) };
      const chunk = { choices: [{ index: 0, delta, finish_reason: delta.tool_calls ? 'tool_calls' : 'stop' }] };
      return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
        headers: { 'content-type': 'text/event-stream' },
      });
    },
  });
  return {
    url: server.url.origin,
    /** `ran` has a row for each time that a command began, and `wrote` the tasks whose file is whole. */
    ledger() {
      const rows = [...textOf(ledger).matchAll(/^(\S+) (\S*)\n/gm)].map(([, task, word]) => ({ task, word }));
      return {
        ran: rows.filter(({ word }) => word !== 'wrote').map(({ task, word }) => ({ task, access: word })),
        wrote: rows.filter(({ word }) => word === 'wrote').map(({ task }) => task),
      };
    },
    [Symbol.dispose]: () => void server.stop(true),
  };
}
