/**
 * What a token with `send`, and without `admin`, may put into a call. These are lists of what is allowed, so a field
 * that a procedure or a spec gains later is refused until it is entered here.
 */
import { confirmModeSchema } from '../../protocol/content.ts';
import { asArray, asObject, asString } from '../../protocol/json.ts';
import { isStricter } from '../../protocol/modes.ts';
import { PLAIN_MODEL_OPTIONS } from '../../protocol/scopes.ts';
import { KNOWN_AGENTS } from '../../src/agents/known.ts';
import { resolveUserPath } from '../../src/system/files.ts';
import { realPath } from '../../src/system/real-path.ts';
import type { IncomingCall } from './incoming-call.ts';
import type { PROCEDURE_SCOPES } from './procedure-scopes.ts';

/** Says what the token cannot do, or `null` for a value that it may give. What is malformed, the procedure refuses. */
type Limit = (value: unknown, call: IncomingCall) => string | null;

const anything: Limit = () => null;

function first(refusals: (string | null)[]): string | null {
  return refusals.find((refusal) => refusal !== null) ?? null;
}

function only(fields: Record<string, Limit>, prefix = ''): Limit {
  return (value, call) => {
    const given = Object.entries(asObject(value)).filter(([, each]) => each !== undefined);
    return first(
      given.map(([name, each]) => {
        const limit = Object.hasOwn(fields, name) ? fields[name] : undefined;
        return limit ? limit(each, call) : `set ${prefix}${name.slice(0, 64)}`;
      }),
    );
  };
}

function each(limit: Limit): Limit {
  return (value, call) => first(asArray(value).map((item) => limit(item, call)));
}

function sessionOf({ hub, path, input }: IncomingCall) {
  return path.endsWith('.start') ? undefined : hub.sessions.find(asString(asObject(input).id));
}

/** A new session starts in Ask. */
const mode: Limit = (value, call) => {
  const wanted = confirmModeSchema.safeParse(value).data;
  const current = sessionOf(call)?.record.confirmMode ?? 'ask';
  return wanted && isStricter(current, wanted) ? `loosen the mode from ${current} to ${wanted}` : null;
};

/**
 * Another agent's own commands change its settings and install things, and ask nobody. Some take `$` for `/`, and
 * join a message's parts first, so even the start of one is refused. A path is none.
 */
const words: Limit = (value, call) => {
  const { spec, tries } = asObject(call.input);
  const specs = [sessionOf(call)?.record.spec, spec, ...asArray(tries).map((one) => asObject(one).spec)];
  const isCommand = /^\s*(\/|\$(?!\d))[^\s/]*(\s|$)/.test(asString(value));
  return isCommand && specs.some((one) => asObject(one).acp) ? "use another agent's slash commands" : null;
};

const part: Limit = (value, call) => {
  const { type, raw } = asObject(value);
  if (type === 'external_ref' && !asString(raw).startsWith('data:')) return 'attach an address; attach the file itself';
  return only({ type: anything, modality: anything, raw: words }, 'content.')(value, call);
};

const modelName: Limit = (value) =>
  /^(\w[\w.:/@+[\] -]{0,199})?$/.test(asString(value)) ? null : 'give a model that name';

const modelOptions = only(Object.fromEntries(PLAIN_MODEL_OPTIONS.map((name) => [name, modelName])), 'the choice ');

/** Only the very folder: one inside it could be a link to anywhere, or be made one later. */
const workspace: Limit = (value, { hub, holder }) => {
  if (value === '') return null;
  const wanted = resolveUserPath(process.cwd(), asString(value));
  const { repositories } = hub.access.rightsOf(holder);
  if (repositories.some((listed) => wanted === listed || wanted === realPath(listed))) return null;
  const allowed = repositories.length > 0 ? `only in ${repositories.join(', ')}` : 'and no repository is listed for it';
  return `work in ${wanted.slice(0, 4096)}, ${allowed}`;
};

const knownAgent: Limit = (value) =>
  KNOWN_AGENTS.some(({ command }) => Bun.deepEquals(command, value))
    ? null
    : 'name a command; agent.list has the agents that it may use';

const budget: Limit = (value, { hub }) => {
  const most = hub.settings.budgetUsd;
  return most === 0 || (Number(value) > 0 && Number(value) <= most) ? null : `raise the budget above $${most}`;
};

const spec = only(
  {
    // The hub refuses any name that is not one of its profiles.
    provider: anything,
    model: modelName,
    acp: only({ command: knownAgent }, 'spec.acp.'),
    workspace,
    checkout: only({ base: anything, branch: anything }, 'spec.checkout.'),
    budgetUsd: budget,
  },
  'spec.',
);

const options = only({ model: modelOptions, confirmation: only({ mode }), tools: only({}) }, 'options.');
const request = { id: anything, requestId: anything };
const message = { text: words, content: each(part) };
const task = { ...message, spec, confirmMode: mode, keys: only({}, 'the key '), requestId: anything };
const lineComment = only({ path: anything, line: anything, side: anything, text: anything });

type Scopes = typeof PROCEDURE_SCOPES;
type SendPath = { [Path in keyof Scopes]: Scopes[Path] extends 'send' ? Path : never }[keyof Scopes];

const INPUTS: Record<string, Record<string, Limit> | undefined> = {
  'session.create': { id: anything, spec },
  'session.send': { ...request, ...message, options, delivery: anything },
  'session.continue': { ...request, options },
  'session.compact': { ...request, options },
  'session.editQueued': { ...request, ...message, delivery: anything },
  'session.withdraw': request,
  'session.cancel': { id: anything, runId: anything },
  'changes.comment': {
    ...{ id: anything, from: anything, to: anything },
    ...{ text: words, comments: each(lineComment), delivery: anything },
  },
  'config.providers': {},
  'agent.list': {},
  // It only picks among the known agents.
  'agent.states': { command: anything },
  'task.start': task,
  'task.files': { id: anything, query: anything },
  'tries.start': { ...task, tries: each(only({ spec, modelOptions, confirmMode: mode })) },
} satisfies Record<SendPath, Record<string, Limit>>;

export function whyBeyondSend(call: IncomingCall): string | null {
  const refusal = only(INPUTS[call.path] ?? {})(call.input, call);
  return refusal && `a token without the scope "admin" cannot ${refusal}`;
}
