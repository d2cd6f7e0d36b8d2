import { probeSandbox } from '../../worker/sandbox/probe.ts';
import { type Finding, findingsFor } from './finding.ts';

export async function checkSandbox(): Promise<Finding[]> {
  const { ok, warn } = findingsFor('sandbox');
  const result = await probeSandbox();
  if ('programs' in result) return [ok(`${result.programs.bwrap} stopped a forbidden read, write and connection`)];
  return [warn(`${result.problem}; Auto mode needs a sandbox`, result.fix)];
}
