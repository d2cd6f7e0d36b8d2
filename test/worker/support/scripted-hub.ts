import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { until } from '../../support/hub.ts';

export const ALL_EXTENSIONS = ['model-stream', 'event-replay', 'full-content'];

/**
 * The least that a worker needs of a hub, with every decision left to the test. `greeting` gives the fields of its
 * first signal on a socket; `null` sends none. `decide` answers a confirmation; `null` leaves it open.
 */
export async function startScriptedHub() {
  let requests = 0;
  const hub = {
    url: '',
    socket: undefined,
    events: [],
    deltas: [],
    confirmations: [],
    toolRequests: [],
    accepting: true,
    greeting: () => ({ extensions: ALL_EXTENSIONS, ...hub.position(), greeting_id: crypto.randomUUID() }),
    /** Names the last event that arrived. */
    position: () => ({ worker_id: hub.events.at(-1)?.worker_id ?? '', sequence: hub.events.at(-1)?.sequence ?? 0 }),
    status: () => hub.reply('status', () => hub.signal('status')),
    steer(request_id, raw) {
      const { run_id } = hub.events.findLast((each) => each.run_id);
      hub.signal('steer', { run_id, request_id, content: [{ type: 'text', modality: 'text', raw }] });
    },
    decide: () => 'approved',
    serveTool: () => ({ status: 'rejected', error: { code: 'not_implemented', message: 'no such route' } }),

    signal: (operation, more = {}) => hub.socket.send(JSON.stringify({ type: 'signal', data: { operation, ...more } })),
    /** Returns the request's ID. */
    payload(operation, more = {}) {
      const data = { operation, request_id: `r-${++requests}`, ...more };
      hub.socket.send(JSON.stringify({ type: 'payload', data }));
      return data.request_id;
    },
    send: (text, more = {}) =>
      hub.payload('message', { content: [{ type: 'text', modality: 'text', raw: text }], ...more }),
    event: (name, condition = () => true, from = 0) =>
      until(() => hub.events.slice(from).find((each) => each.event === name && condition(each)), `a ${name} event`),
    /** Sends something and waits for the next event of that name. */
    async reply(name, send) {
      const from = hub.events.length;
      send();
      return (await hub.event(name, undefined, from)).data;
    },
    /** Waits for a request to be rejected or to finish, and gathers what it produced. */
    async settled(requestId) {
      const own = () => hub.events.filter((each) => each.request_id === requestId && each.event !== 'status');
      const last = await until(
        () => own().find((each) => ['run_finished', 'input_rejected'].includes(each.event)),
        `the end of ${requestId}`,
      );
      const data = (name) => own().flatMap((each) => (each.event === name ? each.data : []));
      return {
        ...last.data,
        order: own().map(({ event, data }) => (event === 'persisted' ? data.boundary.toUpperCase() : event)),
        data,
        results: data('tool_results').map((message) => message.invoke_return),
        answer: data('model_response').at(-1)?.content[0].raw,
      };
    },
    run: (text = 'go', more = {}) => hub.settled(hub.send(text, more)),
    perform: (operation, more = {}) => hub.settled(hub.payload(operation, more)),
    cancel: () => hub.signal('cancel', { run_id: hub.events.findLast((each) => each.run_id).run_id }),
    confirmation: (index = 0) => until(() => hub.confirmations[index], `confirmation ${index}`),
  };

  function serve(socket, path) {
    const [, route, rest] = /^\/(events|confirm|tools)\/?([^?]*)\?token=t$/.exec(path);
    socket.on('error', () => {});
    socket.on('message', (frame) => {
      const message = JSON.parse(frame);
      if (route === 'events') return (message.event === 'model_delta' ? hub.deltas : hub.events).push(message);
      const { call, facts, remaining_ms, arguments: input, ...ids } = message.data;
      const respond = (type, fields) => socket.send(JSON.stringify({ type, data: { ...ids, ...fields } }));
      if (route === 'tools') {
        hub.toolRequests.push({ route: rest, input, ids });
        respond('tool_response', { route: rest, ...hub.serveTool(rest, input) });
        return socket.close(1000);
      }
      const answer = (decision, more = {}) => respond('confirmation_response', { decision, ...more });
      hub.confirmations.push({ call, facts, remaining_ms, ids, socket, answer, closed: once(socket, 'close') });
      const decision = hub.decide(call, facts);
      if (decision === 'confined') answer('approved', { access: 'confined' });
      else if (decision) answer(decision);
    });
    if (route !== 'events') return;
    hub.socket = socket;
    const greeting = hub.greeting();
    if (greeting) hub.signal('status', greeting);
  }

  const sockets = new WebSocketServer({ noServer: true });
  const server = createServer().on('upgrade', (request, stream, head) => {
    if (!hub.accepting) stream.end('HTTP/1.1 503 Service Unavailable\r\n\r\n');
    else sockets.handleUpgrade(request, stream, head, (socket) => serve(socket, request.url));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  hub.url = `ws://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
    server.close();
  });
  return hub;
}
