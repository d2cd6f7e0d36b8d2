/** A project's own commands. They are read from the base, never from the agent's edits, and a person approves each. */
import { z } from 'zod';
import type { Verdict } from '../../../protocol/approvals.ts';
import { readCall } from '../../../protocol/read-events.ts';
import { decodeText } from '../../system/files.ts';
import type { Approvals } from '../approvals/approvals.ts';
import { checkJsonc } from '../config/jsonc.ts';
import { MAX_CONFIG_BYTES, valueOrThrow } from '../config/problems.ts';
import type { CheckpointRows } from '../store/checkpoint-rows.ts';
import type { Writer } from '../store/writer.ts';
import { readCommitted } from './git/trees.ts';
import type { Task } from './task.ts';

const PROJECT_FILE = '.simplex/project.jsonc';

const command = z
  .string()
  .trim()
  .min(1)
  .max(16_384)
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');
const projectSchema = z.strictObject({ setup: command.optional(), check: command.optional() });
export type Project = z.infer<typeof projectSchema>;

/** From the root of the repository. A malformed file is an error that names its line. */
export async function readProject(task: Task, commit: string = task.checkout.baseCommit): Promise<Project> {
  const bytes = await readCommitted(task.store.git, commit, PROJECT_FILE, MAX_CONFIG_BYTES);
  return bytes === null ? {} : valueOrThrow(PROJECT_FILE, checkJsonc(decodeText(PROJECT_FILE, bytes), projectSchema));
}

export type ProjectCommand = {
  purpose: keyof Project;
  command: string;
  /** Why an earlier approval does not count this time. */
  askAgain?: string;
  /** Withdraws the question. */
  signal?: AbortSignal;
};

/** The gate for a project's commands. It can take as long as a person does, so wait for it outside `withTask`. */
export class ProjectCommands {
  constructor(private readonly options: { rows: CheckpointRows; approvals: Approvals; writer: Writer }) {}

  /** Asks in the approval inbox, unless this exact text has been approved for this repository. `null` is a yes. */
  async refusalOf(task: Task, { purpose, command, askAgain, signal }: ProjectCommand): Promise<Verdict | null> {
    const { rows, approvals, writer } = this.options;
    const { checkout, session } = task;
    const { repository, gitDirectory } = checkout;
    if (!askAgain && rows.isApproved(gitDirectory, purpose, command)) return null;
    const call = readCall({ id: `${purpose}-${crypto.randomUUID()}`, name: 'run_command', arguments: { command } });
    const later = askAgain ? '' : '. Once approved, this exact text runs for that repository without asking';
    const whyAsked = `This is the ${purpose} command in ${PROJECT_FILE} of ${repository}${later}`;
    const isConfined = purpose === 'check' && session.record.abilities?.sandbox.available === true;
    const access = isConfined ? 'confined' : 'full';
    const question = { call, workspace: checkout.path, whyAsked, caution: askAgain, signal };
    const verdict = await approvals.askPerson(session, { ...question, access });
    if (verdict.decision !== 'approved') return verdict;
    if (!askAgain) writer.commit({ apply: () => rows.approve(gitDirectory, purpose, command) });
    return null;
  }
}
