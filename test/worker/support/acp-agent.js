// A scripted ACP agent. Each prompt is the body of a function that acts through the helpers below.
// Usage: acp-agent.js LOG [SETTINGS]; every message that it gets is appended to LOG.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [log, json = '{}'] = process.argv.slice(2);
const { capabilities = {}, version = 1, errors = {}, session = {} } = JSON.parse(json);
const waiting = new Map();
let sessionId = `s${process.pid}`;
let cancelled;

const note = (fact) => appendFileSync(log, `${JSON.stringify(fact)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (sessionUpdate, rest) =>
  send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...rest } } });
const request = (method, params) =>
  new Promise((resolve) => {
    const id = waiting.size;
    waiting.set(id, resolve);
    send({ id, method, params: { sessionId, ...params } });
  });

const helpers = {
  update,
  request,
  say: (text, more) => update('agent_message_chunk', { content: { type: 'text', text }, ...more }),
  think: (text) => update('agent_thought_chunk', { content: { type: 'text', text } }),
  begin: (toolCallId, rest) => update('tool_call', { toolCallId, title: 'a call', ...rest }),
  change: (toolCallId, rest) => update('tool_call_update', { toolCallId, ...rest }),
  text: (text) => [{ type: 'content', content: { type: 'text', text } }],
  /** Resolves with the kind of option chosen, or "cancelled". */
  async ask(toolCallId, rest, kinds = ['allow_always', 'allow_once', 'reject_always', 'reject_once']) {
    const options = kinds.map((kind) => ({ kind, name: kind, optionId: kind }));
    const { result } = await request('session/request_permission', { toolCall: { toolCallId, ...rest }, options });
    return result.outcome.optionId ?? result.outcome.outcome;
  },
  cancel: () => cancelled.promise,
  /** Leaves a process behind that holds the agent's pipes, outside its process group. */
  stray: () => note({ pid: spawn('sleep', ['300'], { detached: true, stdio: 'inherit' }).pid }),
};

const methods = {
  initialize: () => ({
    protocolVersion: version,
    agentCapabilities: capabilities,
    authMethods: [{ id: 'login', name: 'Log in', description: 'Run `scripted login`' }],
  }),
  'session/new': () => ({ sessionId, ...session }),
  'session/resume'(params) {
    sessionId = params.sessionId;
    return session;
  },
  'session/load'(params) {
    sessionId = params.sessionId;
    helpers.say('replayed');
    helpers.begin('old', { status: 'completed' });
    return session;
  },
  'session/set_model': () => ({}),
  'session/set_config_option'({ configId, value }) {
    session.configOptions.find(({ id }) => id === configId).currentValue = value;
    return session;
  },
  'session/cancel': () => cancelled.resolve(),
  async 'session/prompt'({ prompt: [{ text }] }) {
    cancelled = Promise.withResolvers();
    const body = text === 'Continue.' ? 'say("continued")' : text;
    const act = new Function(...Object.keys(helpers), `return (async () => {${body}})()`);
    return { stopReason: 'end_turn', ...(await act(...Object.values(helpers))) };
  },
};

note({ pid: process.pid });
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, ...reply } = JSON.parse(line);
  if (!method) return waiting.get(id)(reply);
  note({ method, params });
  if (errors[method]) return send({ id, error: errors[method] });
  const result = await methods[method](params);
  if (id !== undefined) send({ id, result });
});
