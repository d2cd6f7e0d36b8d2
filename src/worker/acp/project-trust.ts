import { join } from 'node:path';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import { AGENT_SETTINGS_TOOL } from '../../../protocol/tool-names.ts';
import type { AgentProfile, WithheldProject } from '../../agents/profile.ts';
import type { Run } from '../engine/engine.ts';
import { INSTRUCTION_FILES } from '../prompts/instructions.ts';
import { ProjectFiles } from '../prompts/project-files.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { describeProjectPrograms } from './project-programs.ts';

/** Its message follows "the agent". */
export class UnapprovedProject extends Error {}

function unavoidableIn({ files }: JsonObject, profile: AgentProfile): string[] {
  return Object.entries(asObject(files)).flatMap(([path, what]) => (profile.cannotWithhold?.(path, what) ? path : []));
}

/** An agent that is not confined obeys a repository's hooks and plugins only once the hub has approved them. */
export class ProjectTrust {
  /** Fingerprints. A no lasts as long as the worker, and a yes is the hub's to remember. */
  #approved: unknown;
  #denied: unknown;

  constructor(private readonly options: { sandbox: SessionSandbox; warn(message: string): void }) {}

  /** For an agent that starts now: `undefined` if it may obey the repository. Throws if it would all the same. */
  withheldFrom(profile: AgentProfile | undefined): WithheldProject | undefined {
    const policy = this.options.sandbox.policy();
    const described = profile && describeProjectPrograms(profile, policy);
    if (!described || described.fingerprint === this.#approved) return undefined;
    const unavoidable = unavoidableIn(described, profile).join(', ');
    if (unavoidable) {
      const advice = 'Approve that with the next message, or use Auto mode, where it runs confined.';
      throw new UnapprovedProject(
        `was not started, since it would run what this repository has in ${unavoidable}. ${advice}`,
      );
    }
    const project = new ProjectFiles(policy);
    const read = (path: string): { path: string; text: string }[] => {
      try {
        return [{ path, text: project.read(path) ?? '' }].filter(({ text }) => text !== '');
      } catch {
        return [];
      }
    };
    const paths = project.folders.flatMap((folder) => INSTRUCTION_FILES.map((name) => join(folder, name)));
    return { folders: project.folders, instructions: paths.flatMap(read) };
  }

  /** Asks if there is anything to ask about. Returns whether the agent may obey the repository in this run. */
  async follow(profile: AgentProfile | undefined, run: Run): Promise<boolean> {
    const { sandbox, warn } = this.options;
    const described = profile && describeProjectPrograms(profile, sandbox.policy());
    if (!described) return true;
    this.#approved = undefined;
    if (described.fingerprint === this.#denied) return false;
    const call = { id: `settings-${crypto.randomUUID()}`, name: AGENT_SETTINGS_TOOL, arguments: described };
    const facts = { workspace: sandbox.workspace, confinable: false, paths: [], incomplete: false, routine: false };
    const verdict = await run.confirm(call, undefined, facts);
    if (verdict.decision === 'approved') this.#approved = described.fingerprint;
    if (verdict.decision === 'denied' && unavoidableIn(described, profile).length === 0) {
      this.#denied = described.fingerprint;
      const files = Object.keys(asObject(described.files)).join(', ');
      warn(`${profile.name} works without this repository's settings (${files}), which were denied: ${verdict.reason}`);
    }
    return verdict.decision === 'approved';
  }
}
