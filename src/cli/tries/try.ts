import { type Command, Option } from 'commander';
import { type ConfirmMode, confirmModeSchema } from '../../../protocol/content.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import { type Comparison, type StartedTries, TRY_COUNT, verdictOf } from '../../../protocol/tries.ts';
import type { Hub, HubClient } from '../../../router/client/index.ts';
import { printJson, printLines, printNote } from '../common/output.ts';
import { hubCommand, withHub } from '../operate/command.ts';
import { readSendSpec } from '../operate/send-session.ts';
import { approvalHandler, findTerminal } from '../request/answers.ts';
import { APPROVE_SETUP_FLAG, checkoutSpecOf } from '../request/checkout.ts';
import { Ending, EXIT, seconds, usageError } from '../request/ending.ts';
import { type InputFlags, readPrompt, withInputFlags } from '../request/input.ts';
import { dollars, httpUrl, type SpecFlags } from '../request/spec-flags.ts';
import { checkTries, printComparison } from './comparison.ts';

type Flags = InputFlags &
  Pick<SpecFlags, 'workspace' | 'baseUrl' | 'budget'> & {
    base?: string;
    confirm?: ConfirmMode;
    approveSetup?: string;
    check?: string | false;
    wait: boolean;
    json?: boolean;
  };

/** A model's own name may hold colons, as Ollama's do. */
function readProfile(text: string): SpecFlags {
  const [provider, ...model] = text.split(':');
  return { provider, model: model.join(':') || undefined };
}

/** Each of the flags that name an agent adds a try to `wanted`, so that they keep their order. */
function tryCommand(wanted: SpecFlags[]): Command {
  const adding =
    (read: (text: string) => SpecFlags) =>
    (text: string): string => {
      wanted.push(read(text));
      return text;
    };
  const confirm = new Option(
    '--confirm <mode>',
    'how to answer approvals (default: ask on a terminal, else wait for someone to decide)',
  );
  const description = 'Gives one task to several agents or models, each in a checkout of its own, and compares them.';
  const command = hubCommand('try', description, [
    'simplex-hub try "fix the flaky test" --provider deepseek --acp "opencode acp" --confirm auto',
    'simplex-hub try "speed up the parser" --base-url http://localhost:11434/v1 --model qwen3 --model devstral',
  ])
    .option(
      '--model <name>',
      'a try by this model, of --base-url or the default provider',
      adding((model) => ({ model })),
    )
    .option('--provider <name[:model]>', 'a try by a provider profile', adding(readProfile))
    .option(
      '--acp <command>',
      'a try by another agent, over the Agent Client Protocol',
      adding((acp) => ({ acp })),
    )
    .option('--base-url <url>', 'the API of each --model', httpUrl)
    .option('--budget <dollars>', 'stop a try once it has cost this much', dollars)
    .option('--workspace <dir>', 'the repository (default: the current directory)')
    .option('--base <ref>', 'the branch or commit to start from (default: the current one)')
    .addOption(confirm.choices(confirmModeSchema.options))
    .option(...APPROVE_SETUP_FLAG)
    .option('--check <command>', "check each try with this instead of the project's check")
    .option('--no-check', 'run no check')
    .option('--timeout <seconds>', 'cancel the runs after this long', seconds)
    .addOption(
      new Option('--no-wait', 'print the id and leave').conflicts(['confirm', 'timeout', 'approveSetup', 'check']),
    )
    .option('--json', 'print the comparison as one object')
    .addHelpText(
      'after',
      '\nExit codes: 0 a try completed and passed any check, 1 none did, 2 bad usage, 124 timed out, 130 interrupted.',
    );
  return withInputFlags(command);
}

async function readSpecs(
  hub: Hub,
  flags: Flags,
  wanted: SpecFlags[],
): Promise<{ spec: SessionSpec; tries: { spec: SessionSpec }[] }> {
  const { baseUrl } = flags;
  const isBareModel = ({ provider, acp }: SpecFlags): boolean => provider === undefined && acp === undefined;
  if (wanted.length < TRY_COUNT.least || wanted.length > TRY_COUNT.most) {
    throw usageError(`name ${TRY_COUNT.least} to ${TRY_COUNT.most} tries, each with --model, --provider or --acp`);
  }
  if (baseUrl && !wanted.some(isBareModel)) throw usageError('--base-url needs --model');
  if (hub.dataDir === undefined && !flags.workspace) throw usageError('a hub elsewhere needs --workspace');
  const { workspace } = await readSendSpec(hub, { workspace: flags.workspace ?? '.' });
  const specs = await Promise.all(
    wanted.map((each) => readSendSpec(hub, isBareModel(each) ? { ...each, baseUrl } : each)),
  );
  return {
    spec: { workspace, budgetUsd: flags.budget, checkout: checkoutSpecOf(flags) },
    tries: specs.map((spec) => ({ spec })),
  };
}

async function isCheckDue(client: HubClient, { tries }: Comparison, check: Flags['check']): Promise<boolean> {
  const changed = tries.find(({ changes }) => changes?.files);
  if (!changed || check === false) return false;
  return check !== undefined || (await client.changes.landing.query({ id: changed.sessionId })).check !== null;
}

export function main(args: string[]): Promise<number> {
  const wanted: SpecFlags[] = [];
  const command = tryCommand(wanted);

  return withHub(command, args, async (hub) => {
    const { client } = hub;
    const flags = command.opts<Flags>();
    const ending = new Ending();
    const { signal } = ending;
    const specs = await readSpecs(hub, flags, wanted);
    const { limits } = await client.hub.info.query();
    const { text, usedStdin } = await readPrompt(command.args[0] ?? '', flags, limits.maxMessageBytes, ending);
    if (!flags.wait) {
      const started = await client.tries.start.mutate({ ...specs, text });
      await (flags.json ? printJson(started) : printLines([started.id]));
      return EXIT.completed;
    }

    const terminal = findTerminal(flags.confirm, usedStdin);
    const handler = approvalHandler(client, { mode: flags.confirm, terminal, approveSetup: flags.approveSetup });
    const onStarted = ({ sessionIds }: StartedTries): void =>
      printNote(`simplex-hub: started ${sessionIds.join(', ')}`);
    let comparison = await hub.tryEach({ ...specs, text, signal, onStarted, onApproval: handler });
    const isChecked = !signal.aborted && (await isCheckDue(client, comparison, flags.check));
    if (isChecked)
      comparison = await checkTries(client, comparison, { check: flags.check || undefined, handler, signal });
    await printComparison(command, comparison);
    signal.throwIfAborted();
    const good = comparison.tries.filter(
      (each) => each.state === 'completed' && (!isChecked || verdictOf(each)?.status === 'passed'),
    );
    return good.length > 0 ? EXIT.completed : EXIT.failed;
  });
}
