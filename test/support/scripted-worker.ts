/** A worker driven line by line from a test. It knows only the original wire protocol and imports nothing of ours. */
import { randomUUID } from 'node:crypto';
import WebSocket from 'ws';
import { until } from './hub.ts';

/** Opens a socket. `received` collects its JSON messages and `closed` resolves with the close code. */
export async function dial(url, options = {}) {
  const socket = new WebSocket(url, options);
  const received = [];
  socket.on('message', (data) => received.push(JSON.parse(data.toString())));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  await new Promise((resolve, reject) => socket.on('open', resolve).on('error', reject));
  return { socket, received, closed };
}

export const textContent = (raw) => [{ type: 'text', modality: 'text', raw }];

export const commandCall = (command, id = 'c1') => ({
  id,
  name: 'run_command',
  type: 'serial_write',
  security: 'require_confirm',
  arguments: { command, environment: [], inherit_environment: true },
});

export class ScriptedWorker {
  workerId = randomUUID();
  sequence = 0;
  requestId = '';
  runId = '';
  active = false;
  capabilities = ['session-history', 'context-compact', 'answer-pages'];
  /** Called with the `data` of each payload and signal. */
  onMessage = (_data) => {};
  #taken = new Set();

  constructor(sessionId, endpoints) {
    this.sessionId = sessionId;
    this.endpoints = endpoints;
  }

  /** Creates a session and a worker for it. Unless `connect` is false, the hub has seen the worker's `ready`. */
  static async create(hub, id, { connect = true, spec = undefined } = {}) {
    await hub.api.session.create.mutate({ id, spec });
    const worker = new ScriptedWorker(id, await hub.api.session.endpoints.query({ id }));
    if (connect) {
      await worker.connect();
      worker.status('ready');
      await hub.session(id, (session) => session.worker);
    }
    return worker;
  }

  async connect() {
    Object.assign(this, await dial(this.endpoints.events));
    this.socket.on('message', (data) => this.onMessage(JSON.parse(data.toString()).data));
    return this;
  }

  envelope(event, data, fields = {}) {
    const ids = {
      session_id: this.sessionId,
      worker_id: this.workerId,
      request_id: this.requestId,
      run_id: this.runId,
    };
    return { type: 'event', event, ...ids, sequence: ++this.sequence, data, ...fields };
  }

  emit(event, data = {}, fields = {}) {
    this.socket.send(JSON.stringify(this.envelope(event, data, fields)));
  }

  status(event = 'status', fields = {}) {
    const { active, capabilities } = this;
    this.emit(event, { active, stopping: false, storage_failed: false, rejected_payloads: 0, capabilities, ...fields });
  }

  /** Waits for the next payload or signal with this operation, and returns its `data`. */
  async next(operation) {
    const isNext = (frame) => frame.data.operation === operation && !this.#taken.has(frame);
    const frame = await until(() => this.received.find(isNext), `the hub to send "${operation}"`);
    this.#taken.add(frame);
    return frame.data;
  }

  /** Starts a run, for a payload from the hub or for a made-up one. */
  admit({ request_id = randomUUID(), operation = 'message' } = {}) {
    Object.assign(this, { requestId: request_id, runId: randomUUID(), active: true });
    this.emit('input_admitted', { operation });
    this.emit('run_started');
    if (operation === 'message') this.emit('input_committed');
  }

  respond(text, fields = {}) {
    const response = { type: 'model_response', role: 'assistant', index: 0, omitted_parts: 0 };
    this.emit('model_response', {
      ...response,
      tool_calls: fields.invokes?.length ?? 0,
      content: textContent(text),
      ...fields,
    });
  }

  finish(fields = {}) {
    this.active = false;
    this.emit('run_finished', { status: 'completed', error: '', exchanges: 1, durable: true, ...fields });
  }

  /** Opens a confirmation. `answer()` waits for the hub's reply, closes cleanly and returns the reply's `data`. */
  async confirm(call = commandCall('ls'), fields = {}) {
    const link = await dial(this.endpoints.confirm);
    const ids = { worker_id: this.workerId, session_id: this.sessionId, run_id: this.runId || 'run-0' };
    const request = { ...ids, confirmation_id: randomUUID(), call, ...fields };
    link.socket.send(JSON.stringify({ type: 'confirmation_request', data: request }));
    const answer = async () => {
      const reply = await until(() => link.received[0], 'a confirmation response');
      link.socket.close(1000);
      await link.closed;
      return reply.data;
    };
    return { ...link, request, answer };
  }

  async disconnect() {
    this.socket.terminate();
    await this.closed;
  }
}
