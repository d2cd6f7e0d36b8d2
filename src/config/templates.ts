import type { ConfigKind, LaunchConfig } from '../../protocol/launch-config.ts';
import { type Settings, settingsFileSchema } from '../../protocol/settings.ts';
import { HubError } from '../errors.ts';
import { generateWorkerFile } from './generate.ts';
import { withDefaultProfiles } from './providers.ts';

export type TemplateSource = 'default' | 'deployment' | 'docker';

const BUILTIN_LAUNCH = `{
  // Runs the worker that is built into simplex-hub, in the session's workspace.
  "launcher": { "kind": "builtin" },
  // Added to the hub's own environment.
  "env": {},
}
`;

const DOCKER_LAUNCH = `{
  "launcher": {
    "kind": "command",
    "command": [
      "docker", "run", "--rm", "--init", "--name", "simplex-worker-{session}",
      "-v", "{session_dir}:{session_dir}",
      "-v", "{session_dir}/config:{session_dir}/config:ro",
      "simplex-hub-worker", "worker", "--config", "{config}", "--session", "{session}",
    ],
  },
}
`;

/** How this hub starts a session that has no launch file. */
export function hubLaunchConfig({ launcher, worker }: Settings): LaunchConfig {
  const { bin, args, connectHost, threads, stopTimeoutMs, sigtermGraceMs, sigkillGraceMs } = worker;
  return {
    launcher,
    worker: { bin, args, connectHost, threads, stopTimeoutMs, sigtermGraceMs, sigkillGraceMs },
    env: {},
    endpoints: {},
  };
}

export function templateText(settings: Settings, kind: ConfigKind, source: TemplateSource): string {
  if (kind === 'launch') {
    if (source === 'deployment') return `${JSON.stringify(hubLaunchConfig(settings), null, 2)}\n`;
    return source === 'docker' ? DOCKER_LAUNCH : BUILTIN_LAUNCH;
  }
  if (source === 'docker') throw new HubError('invalid_arguments', 'the docker template is a launch file');
  if (source === 'deployment') return generateWorkerFile(settings, {}, true);
  const defaults = settingsFileSchema.parse({});
  const worker = { ...defaults.worker, confirmationTimeoutMs: settings.worker.confirmationTimeoutMs };
  const plain = { ...defaults, worker, launcher: settings.launcher, providerProfiles: withDefaultProfiles({}) };
  return generateWorkerFile(plain, {}, true);
}
