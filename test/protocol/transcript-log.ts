import { foldEntries } from '../../protocol/transcript/fold.ts';

export const text = (raw, more = {}) => ({ type: 'text', modality: 'text', raw, ...more });
export const call = (id, name = 'run_command', args = { command: `echo ${id}` }) => ({ id, name, arguments: args });

export function result(query, output, extras = undefined) {
  return {
    type: 'invoke_return',
    role: 'tool',
    content: [text(output)],
    invoke_return: { query, output: text(output), extras },
  };
}

/** Writes a session's log the way a hub would, one second per entry. Every method returns the log. */
export class Log {
  entries = [];
  ids = { workerId: 'w1', requestId: '', runId: '' };
  commits = 0;

  add(body) {
    const cursor = 2 * this.entries.length + 1;
    this.entries.push({ cursor, at: 1000 * this.entries.length, ...body });
    return this;
  }

  event(event, data = {}, ids = {}) {
    return this.add({ kind: 'event', event, sequence: this.entries.length, data, ...this.ids, ...ids });
  }

  input(name, words = name) {
    return this.add({ kind: 'input', requestId: `req-${name}`, operation: 'message', content: [text(words)] });
  }

  admit(name, operation = 'message') {
    this.ids = { ...this.ids, requestId: `req-${name}`, runId: `run-${name}` };
    return this.event('input_admitted', { operation }).event('run_started');
  }

  start(name) {
    return this.input(name).admit(name);
  }

  respond(words, more = {}) {
    return this.event('model_response', { content: [text(words)], commit_sequence: `${++this.commits}`, ...more });
  }

  propose(...calls) {
    return this.respond('', { invokes: calls }).event('tool_calls', calls);
  }

  results(...items) {
    return this.event('tool_results', items);
  }

  ask(approvalId, asked, ids = {}) {
    return this.add({
      kind: 'approval',
      state: 'asked',
      approvalId,
      call: asked,
      ...this.ids,
      requestId: undefined,
      ...ids,
    });
  }

  decide(approvalId, asked, decision, by = 'operator', delivery = 'delivered') {
    const { workerId, runId } = this.ids;
    const verdict = { state: 'decided', decision, reason: 'operator decision', decidedBy: { by } };
    this.add({ kind: 'approval', approvalId, workerId, runId, call: asked, ...verdict });
    return this.add({ kind: 'delivery', approvalId, delivery });
  }

  finish(status = 'completed', more = {}) {
    return this.event('run_finished', { status, error: '', ...more });
  }

  rows(kind = undefined) {
    return foldEntries(this.entries).filter((row) => !kind || row.kind === kind);
  }
}

/** Each row in a few words. */
export function outline(rows) {
  return rows.map((row) => {
    if (row.kind === 'input') return `> ${row.content?.[0]?.raw ?? `(${row.operation})`}`;
    if (row.kind === 'response') return row.content.map((part) => part.raw).join('');
    if (row.kind === 'tool') return `${row.call.id || row.call.name}=${row.result?.text ?? '?'}`;
    if (row.kind === 'notice') return `[${row.code}]`;
    return `[${row.status ?? row.kind}]`;
  });
}
