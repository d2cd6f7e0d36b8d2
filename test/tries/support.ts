import { until } from '../support/hub.ts';
import { command, startProvider } from '../worker/support/provider.ts';

/** A try for each shell command: a model that runs it, and then answers with its number. */
export function triesRunning(...commands) {
  return Promise.all(
    commands.map(async (text, index) => {
      const provider = await startProvider([command(text), `Answer **${index + 1}**`]);
      return { spec: { baseUrl: provider.url, model: `model-${index + 1}` } };
    }),
  );
}

export function settled(hub, id) {
  return until(async () => {
    const comparison = await hub.api.tries.get.query({ id });
    await Promise.all(comparison.sessionIds.map((each) => hub.api.changes.checkpoints.query({ id: each })));
    return comparison.tries.every(({ state }) => state !== 'working') && hub.api.tries.get.query({ id });
  }, `the tries of ${id} to end`);
}

export const branchesOf = (repo) => repo.git('branch', '--format=%(refname:short)').split('\n');
