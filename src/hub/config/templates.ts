import type { ConfigKind, LaunchConfig, TemplateSource } from '../../../protocol/launch-config.ts';
import { type Settings, settingsFileSchema } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { generateWorkerFile } from './generate.ts';
import { hideInProfiles } from './profile-secrets.ts';
import { withDefaultProfiles } from './providers.ts';

const BUILTIN_LAUNCH = `{
  // Runs the worker that is built into simplex-hub, in the session's workspace.
  "launcher": { "kind": "builtin" },
  // Added to the hub's own environment.
  "env": {},
}
`;

const SIMPLEX_LAUNCH = `{
  // Runs the C++ worker that "simplex-hub install-worker" installs.
  "launcher": {
    "kind": "command",
    // If it is not on the hub's PATH, replace "simplex" with the path that the installer printed.
    "command": ["simplex", "run", "--config", "{config}", "--session", "{session}", "--threads", "{threads}"],
  },
  "env": {},
}
`;

const BLANK_PROFILES = {
  YOUR_PROVIDER: {
    plugin: 'YOUR_PROVIDER_PLUGIN',
    model: 'YOUR_MODEL',
    endpoint: {
      base_url: 'YOUR_PROVIDER_BASE_URL',
      request_path: 'YOUR_REQUEST_PATH',
      auth: { scheme: 'bearer', api_key: '${MODEL_API_KEY}' },
    },
  },
};
const BLANK_ADVICE = `# Replace every YOUR_* value. For the built-in worker and most servers, the plugin is chat-completions
# and the request path /chat/completions.
`;

const DOCKER_LAUNCH = `{
  // Runs the built-in worker in a container that ends with it. For Podman, replace "docker" below.
  "launcher": {
    "kind": "command",
    "command": [
      "docker", "run", "--rm", "--init", "--name", "simplex-worker-{session}",

      // The worker dials the hub over the bridge, so on Linux the hub must not listen on loopback alone.
      // To share the host's network instead, make this line "--network", "host", and remove connectHost.
      "--add-host", "host.docker.internal:host-gateway",

      // Files that the worker writes belong to you. With a rootless engine, that takes "0:0".
      "--user", "{uid}:{gid}",

      // The session's folder holds the worker's state. It cannot change its own settings or its log.
      "-v", "{session_dir}:{session_dir}",
      "-v", "{session_dir}/config:{session_dir}/config:ro",
      "-v", "{session_dir}/logs:{session_dir}/logs:ro",

      // Mounts the session's workspace, if it names one. Otherwise the agent works in the container's
      // own /workspace, which is discarded with it.
      "{workspace_flags}",

      // Passes on, by name, the keys that the worker file refers to, and the sandbox's settings.
      "{env_flags}",

      // The "worker" target of the release's Dockerfile. The tag follows the hub's version.
      "--pull", "never", "simplex-hub-worker:{version}",
      "worker", "--config", "{config}", "--session", "{session}",
    ],
  },
  "worker": { "connectHost": "host.docker.internal" },
}
`;

/** How this hub starts a session that has no launch file. */
export function hubLaunchConfig({ launcher, worker }: Settings): LaunchConfig {
  const { bin, args, caFile, connectHost, threads, stopTimeoutMs, sigtermGraceMs, sigkillGraceMs } = worker;
  return {
    launcher,
    worker: {
      bin,
      args,
      connectHost,
      threads,
      stopTimeoutMs,
      sigtermGraceMs,
      sigkillGraceMs,
      ...(caFile && { caFile }),
    },
    env: {},
    endpoints: worker.endpoints,
  };
}

export function templateText(settings: Settings, kind: ConfigKind, source: TemplateSource): string {
  if (kind === 'launch') {
    if (source === 'deployment') return `${JSON.stringify(hubLaunchConfig(settings), null, 2)}\n`;
    if (source === 'blank') throw new HubError('invalid_arguments', 'the blank template is a worker file');
    return { default: BUILTIN_LAUNCH, docker: DOCKER_LAUNCH, simplex: SIMPLEX_LAUNCH }[source];
  }
  if (source === 'docker' || source === 'simplex') {
    throw new HubError('invalid_arguments', `the ${source} template is a launch file`);
  }
  if (source === 'deployment') {
    const providerProfiles = hideInProfiles(settings.providerProfiles);
    return generateWorkerFile({ ...settings, providerProfiles }, {}, () => true);
  }
  const defaults = settingsFileSchema.parse({});
  const worker = { ...defaults.worker, confirmationTimeoutMs: settings.worker.confirmationTimeoutMs };
  const plain = { ...defaults, worker, launcher: settings.launcher, providerProfiles: withDefaultProfiles({}) };
  if (source === 'default') return generateWorkerFile(plain, {}, () => true);
  return BLANK_ADVICE + generateWorkerFile({ ...plain, providerProfiles: BLANK_PROFILES }, {}, () => true);
}
