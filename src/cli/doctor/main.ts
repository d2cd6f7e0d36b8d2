import { errorMessage } from '../../../protocol/text.ts';
import { loadSettings, type SettingsFlags } from '../../hub/config/settings.ts';
import { defineCommand, parseArguments } from '../common/arguments.ts';
import { printJson, printLines, type TableRow, tableLines } from '../common/output.ts';
import { withServeFlags } from '../common/serve-flags.ts';
import { checkAgentFiles } from './agent-files.ts';
import { checkAgents } from './agents.ts';
import { type Finding, findingsFor } from './finding.ts';
import { checkKubernetes } from './kubernetes.ts';
import { checkContainerEngine, checkTmux, checkWorker } from './programs.ts';
import { checkSandbox } from './sandbox.ts';
import { checkHub, checkKeys, checkPorts } from './service.ts';
import { checkDataDirectory, checkSavedConfigurations } from './storage.ts';

const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;
const IN_IMAGE = 'git, tmux and other agents come from it, and are not checked; a restricted pod has no Auto mode';

/** One check that throws, as on an unreadable file, must not hide the others. */
async function attempt(check: string, run: () => Finding[] | Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await run();
  } catch (error) {
    return [findingsFor(check).fail(errorMessage(error), 'correct that, then run doctor again')];
  }
}

async function examine(flags: SettingsFlags): Promise<Finding[]> {
  const settings = loadSettings(flags, process.cwd());
  const { dataDir } = settings;
  const { hub, isRunning, finding } = await checkHub(dataDir);
  const checkThisMachine = (): Promise<Finding[]>[] => [
    attempt('agents', () => checkAgents(settings, hub)),
    attempt('sandbox', checkSandbox),
    attempt('tmux', checkTmux),
  ];
  const results = await Promise.all([
    attempt('data directory', () => checkDataDirectory(dataDir)),
    attempt('configurations', () => checkSavedConfigurations(dataDir)),
    attempt('ports', () => (isRunning ? [findingsFor('ports').ok('held by the running hub')] : checkPorts(settings))),
    attempt('worker', () => checkWorker(settings)),
    attempt('agent files', () => checkAgentFiles(settings)),
    attempt('keys', () => checkKeys(settings, hub)),
    ...(settings.launcher.kind === 'kubernetes' ? [[findingsFor('image').ok(IN_IMAGE)]] : checkThisMachine()),
    attempt('containers', () => checkContainerEngine(settings)),
    attempt('cluster', () => checkKubernetes(settings, isRunning)),
  ]);
  return [findingsFor('settings').ok('valid'), finding, ...results.flat()];
}

function rowsOf(finding: Finding): TableRow[] {
  const { status, check, detail } = finding;
  const row = { cells: [{ text: status, colour: COLOURS[status] }, check, detail] };
  return status === 'ok' ? [row] : [row, { cells: ['', '', `fix: ${finding.fix}`] }];
}

export async function main(args: string[]): Promise<number> {
  const command = withServeFlags(defineCommand('doctor'))
    .description(
      'Checks what the hub needs, and says how to mend what is wrong. Give it the flags that you give the hub.',
    )
    .option('--json', 'print an array of findings')
    .addHelpText(
      'after',
      '\nExits with 1 if a check fails; warnings leave it at 0.\n\nExamples:\n  simplex-hub doctor\n  simplex-hub doctor -c hub.config.jsonc --json',
    );
  const early = parseArguments(command, args, 2);
  if (early !== undefined) return early;

  const flags = command.opts<SettingsFlags & { json?: boolean }>();
  const findings = await attempt('settings', () => examine(flags));
  await (flags.json ? printJson(findings) : printLines(tableLines(findings.flatMap(rowsOf))));
  return findings.some(({ status }) => status === 'fail') ? 1 : 0;
}
