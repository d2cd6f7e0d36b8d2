import { addAbortListener } from 'node:events';
import { z } from 'zod';
import { osString } from '../../../protocol/field-schemas.ts';
import { byteLength, clipBytes } from '../../../protocol/text.ts';
import { formatToolText, type ToolBlock } from '../../../protocol/tool-text.ts';
import type { EngineHost } from '../engine/engine.ts';
import { type ManagedProcess, STREAMS } from '../processes/managed-process.ts';
import type { Launch, ProcessTable } from '../processes/process-table.ts';
import { waitFor } from '../processes/wait-for.ts';
import { pathSchema } from './files.ts';
import { refusalHint } from './refusal-hint.ts';
import { type CallGrant, defineTool, type Tool, type ToolOutput } from './tool.ts';

const ASKING_POLL_MS = 100;
const milliseconds = z.int().min(0).max(3_600_000);
const writing = { type: 'serial_write' } as const;
const reading = { type: 'read_only' } as const;

const launchShape = {
  working_directory: osString.optional(),
  environment: z
    .array(osString.refine((entry) => entry.indexOf('=') > 0, 'must be KEY=VALUE'))
    .default([])
    .describe('KEY=VALUE strings.'),
  inherit_environment: z.boolean().default(true),
  auto_release: z.boolean().default(true).describe('Forget the process if it finishes within the wait.'),
  full_access: z
    .string()
    .optional()
    .describe('Only for what the sandbox refuses: the reason, for the person who decides, to run this unconfined.'),
};
const WAIT = 'How long this call waits. The process is not killed afterwards. Raise it for builds and tests.';

type OutputRecord = { fields: Record<string, unknown>; blocks?: (ToolBlock & { coloured: string })[] };

function withColour(...records: OutputRecord[]): { text: string; coloured: string[] } {
  const coloured = records.flatMap(({ blocks = [] }) => blocks.map((block) => block.coloured));
  return { text: formatToolText(...records), coloured };
}

/** As `waitFor`, but the time that a person takes over one of its connections does not count. */
async function waitForExit(managed: ManagedProcess, ms: number, signal: AbortSignal): Promise<void> {
  const gate = managed.confinement?.gate;
  const startedAt = Date.now();
  let left = ms;
  do {
    await waitFor(managed.ended, gate?.isAsking ? Math.max(left, ASKING_POLL_MS) : left, signal);
    left = ms + (gate?.waitedMs ?? 0) - (Date.now() - startedAt);
  } while (gate && (gate.isAsking || left > 0) && !managed.finished && !signal.aborted);
}

async function launch(
  table: ProcessTable,
  input: Omit<Launch, 'access'> & { auto_release: boolean; expected_runtime_milliseconds: number },
  call: { signal: AbortSignal; endsWithCancel: boolean; grant: CallGrant; command: string },
): Promise<ToolOutput> {
  const { signal, endsWithCancel, grant, command } = call;
  const access: Launch['access'] =
    grant.access === 'full' ? { kind: 'full' } : { kind: 'confined', command, policy: grant.policy() };
  await using _paused = access.kind === 'full' ? await table.pauseConfined() : null;
  const managed = await table.start({ ...input, access });
  // The cancel may have come while the sandbox was being set up.
  let ending = signal.aborted ? table.end(managed) : undefined;
  // At once, while the tree is whole: a shutdown goes on to end parents, after which their children are harder to find.
  using _ = addAbortListener(signal, () => {
    if (managed.state === 'running') ending ??= table.end(managed);
  });
  await waitForExit(managed, input.expected_runtime_milliseconds, signal);
  if (signal.aborted) await (ending ?? managed.ended);
  if (ending) {
    const hint = 'The run was cancelled, which ended this command.';
    const fields = { ...managed.report(), released: table.release(managed), hint };
    return { cancelled: formatToolText({ fields, blocks: STREAMS.map((name) => managed.read(name)) }) };
  }
  if (!managed.finished) {
    table.leaveRunning(managed, endsWithCancel ? signal : null);
    const hint = `Still running. Use poll_process to wait for it, or send_process to ${input.takesInput ? 'give it input or ' : ''}end it.`;
    return formatToolText({ fields: { ...managed.report(), hint } });
  }
  const blocks = STREAMS.map((name) => managed.read(name));
  // No other command can signal what a confined one has left running, so the model needs its ID.
  const lingers = managed.confinement?.isOver === false;
  const released = input.auto_release && !lingers && table.release(managed);
  const hint = lingers
    ? 'It left a process running, which send_process can end.'
    : refusalHint(managed, blocks, grant.paths);
  return withColour({ fields: { ...managed.report(), released, hint }, blocks });
}

export function processTools(table: ProcessTable, showOutput: EngineHost['showOutput']): Tool[] {
  const shownAs = ({ callId }: CallGrant): Pick<Launch, 'onOutput'> => ({
    onOutput: (text) => showOutput(callId, text),
  });
  return [
    defineTool({
      ...writing,
      name: 'run_command',
      description:
        'Run a shell command, with no input and no terminal. Of long output, the start and the end are kept.',
      schema: z.strictObject({
        command: osString.min(1),
        ...launchShape,
        expected_runtime_milliseconds: milliseconds.default(3000).describe(WAIT),
      }),
      run({ command, ...input }, { signal }, grant) {
        const bash = Bun.which('bash');
        const [executable = '', ...flags] = bash ? [bash, '--norc'] : ['/bin/sh'];
        const description = clipBytes(command, 200);
        const shell = {
          ...input,
          executable,
          arguments: [...flags, '-c', command],
          description,
          takesInput: false,
          ...shownAs(grant),
        };
        return launch(table, shell, { signal, endsWithCancel: true, grant, command });
      },
    }),
    defineTool({
      ...writing,
      name: 'spawn_process',
      description: 'Start a program without a shell, such as a server or a REPL. Its input stays open.',
      schema: z.strictObject({
        executable: pathSchema,
        arguments: z.array(osString).default([]),
        description: z.string().default(''),
        ...launchShape,
        expected_runtime_milliseconds: milliseconds.default(5000).describe(WAIT),
      }),
      run(input, { signal }, grant) {
        const command = [input.executable, ...input.arguments].map((word) => Bun.$.escape(word)).join(' ');
        return launch(
          table,
          { ...input, takesInput: true, ...shownAs(grant) },
          { signal, endsWithCancel: false, grant, command },
        );
      },
    }),
    defineTool({
      ...writing,
      name: 'send_process',
      description: 'Write to the input of a running process, close that input, or end the process and its children.',
      schema: z
        .strictObject({
          session_id: z.string(),
          input: z.string().default(''),
          close_input: z.boolean().default(false),
          // Some providers refuse a schema whose enum holds the empty string.
          signal: z
            .string()
            .refine((name) => ['', 'term', 'kill'].includes(name), 'must be "term" or "kill"')
            .default('')
            .describe('"term" or "kill".'),
        })
        .refine((given) => given.input || given.close_input || given.signal, 'give input, close_input or signal'),
      async run({ session_id, input, close_input, signal }, run) {
        const managed = table.get(session_id);
        if (input) managed.write(input);
        if (close_input) managed.closeInput();
        const signalled = signal ? table.signal(managed, signal === 'term' ? 'SIGTERM' : 'SIGKILL') : undefined;
        if (signalled) await waitFor(managed.ended, 500, run.signal);
        const sent = { bytes_queued: byteLength(input) || undefined, input_closed: close_input || undefined };
        return formatToolText({ fields: { session_id, state: managed.state, ...sent, signal, signalled } });
      },
    }),
    defineTool({
      ...reading,
      name: 'poll_process',
      description: 'Wait until one of the processes has finished, and report each with its new output.',
      schema: z.strictObject({
        session_ids: z.array(z.string()).default([]).describe('Empty means all.'),
        wait_timeout_milliseconds: milliseconds.default(30_000),
        include_output: z.boolean().default(true),
        release_exited: z.boolean().default(false),
      }),
      async run({ session_ids, wait_timeout_milliseconds, include_output, release_exited }, { signal }) {
        const watched = session_ids.length > 0 ? [...new Set(session_ids)].map((id) => table.get(id)) : table.all;
        // One whose end was reported before would otherwise end every later wait at once.
        const awaited = watched.filter((managed) => !managed.endReported);
        const startedAt = Date.now();
        if (awaited.length > 0) {
          await waitFor(Promise.race(awaited.map((managed) => managed.ended)), wait_timeout_milliseconds, signal);
        }
        const isUnfinished = awaited.length > 0 && !awaited.some((managed) => managed.finished);
        await table.cancelled();
        const records = watched.map((managed) => {
          const blocks = include_output ? STREAMS.map((name) => ({ ...managed.read(name), name: `new_${name}` })) : [];
          return { fields: { ...managed.report(), hint: refusalHint(managed, blocks, []) }, blocks };
        });
        const released = watched.filter((managed) => release_exited && table.release(managed)).map(({ id }) => id);
        const fields = {
          timed_out: isUnfinished && !signal.aborted,
          waited_milliseconds: Date.now() - startedAt,
          finished_count: watched.filter((managed) => managed.finished).length,
          session_count: watched.length,
          retained_session_count: table.all.length,
          released: released.length > 0 ? released : undefined,
        };
        const output = withColour({ fields }, ...records);
        return isUnfinished && signal.aborted ? { cancelled: output.text } : output;
      },
    }),
    defineTool({
      ...reading,
      name: 'read_process',
      description: 'Read what a process has printed since the last read, or with full since its start.',
      schema: z.strictObject({
        session_id: z.string(),
        stream: z.enum(['both', ...STREAMS]).default('both'),
        full: z.boolean().default(false),
        release: z.boolean().default(false),
      }),
      async run({ session_id, stream, full, release }) {
        const managed = table.get(session_id);
        const blocks = (stream === 'both' ? STREAMS : [stream]).map((name) => managed.read(name, full));
        const sizes = STREAMS.map((name) => [`${name}_bytes_read`, blocks.find((b) => b.name === name)?.bytes ?? 0]);
        const released = release ? table.release(managed) : undefined;
        const fields = { ...managed.report(), stream, full, ...Object.fromEntries(sizes), released };
        return withColour({ fields, blocks });
      },
    }),
  ];
}
