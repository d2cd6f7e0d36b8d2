/** Files in the formats of the original hub, written from its documentation. */

/** What it saves at its first start: every key, resolved. */
export function originalSettings({ dataDir, bin }) {
  return {
    listen: { host: '127.0.0.1', port: 8800 },
    toolRequests: { host: '', port: 0, timeoutMs: 120000, maxConnections: 128 },
    dataDir,
    panel: { token: '' },
    worker: {
      ...{ bin, args: [], connectHost: '', systemPromptFile: 'prompts/coding_agent.yaml', threads: 1 },
      ...{ maxExchanges: 512, eventCapacity: 1024, autoCompactThreshold: 0, maxAutoCompactions: 5 },
      ...{ hubRemoteCall: true, confirmationTimeoutMs: 120000 },
      ...{ payloadCapacity: 256, signalCapacity: 256, writeCapacity: 256 },
      ...{ initialBackoffMs: 250, maxBackoffMs: 10000, idleTimeoutSeconds: 0 },
      ...{ stopTimeoutMs: 15000, sigtermGraceMs: 5000, sigkillGraceMs: 2000 },
      persistence: { enabled: true, readable: false },
      memoryRetention: { maxArchives: 5 },
      environment: { workspace: '', platform: '', software: [] },
    },
    providerProfiles: {
      deepseek: { plugin: 'deepseek', model: 'deepseek-flash', endpoint: { auth: { api_key: '${DEEPSEEK_API_KEY}' } } },
      mock: {
        ...{ plugin: 'deepseek', model: 'mock-flash', retry: { max_attempts: 0 } },
        endpoint: { base_url: '', auth: { scheme: 'none' } },
      },
    },
    launcher: { kind: 'simplex-worker', command: [], args: [], cwd: '', pidFile: '', dockerManagementEnv: [] },
    mock: { enabled: false, listen: '127.0.0.1:0', profile: 'mock', scenario: 'auto', slowMs: 1500, toolCommand: '' },
    subagents: {
      ...{ maxLive: 16, maxChildren: 4, maxDepth: 3, startupTimeoutMs: 30000 },
      ...{ maxReceipts: 200, receiptTtlMs: 3600000, conversationBytes: 1048576 },
    },
    limits: {
      ...{ transcriptEvents: 5000, transcriptBytes: 33554432, logRingBytes: 262144, logLines: 500 },
      ...{ logBytes: 8388608, logFiles: 2, maxMessageBytes: 33554432 },
      ...{ pingIntervalMs: 30000, confirmIdentityHoldMs: 15000 },
    },
    forceKillProcessGroup: false,
  };
}

const RUN = ['simplex', 'run', '--config', '{config}', '--session', '{session}', '--threads', '{threads}'];
const seeded = (command, connectHost) => ({
  launcher: { kind: 'command', command, args: [], cwd: '', pidFile: '', dockerManagementEnv: [] },
  worker: {
    bin: '',
    args: [],
    threads: 1,
    connectHost,
    stopTimeoutMs: 15000,
    sigtermGraceMs: 5000,
    sigkillGraceMs: 2000,
  },
  env: {},
  endpoints: {},
});

export const ORIGINAL_LOCAL = seeded(RUN, '');
export const ORIGINAL_DOCKER = seeded(
  [
    ...['docker', 'run', '--rm', '--init', '--name', 'simplex-worker-{session}', '--user', '0:{gid}'],
    ...['--add-host', 'host.docker.internal:host-gateway', '-e', 'MODEL_API_KEY', '-v', '{session_dir}:{session_dir}'],
    ...['-v', '{session_dir}/config:{session_dir}/config:ro', '--entrypoint', '/bin/sh', 'simplex-worker:latest'],
    ...['-c', 'umask 0002; mkdir -p /root/workspace && cd /root/workspace && exec "$@"', 'sh', ...RUN],
  ],
  'host.docker.internal',
);

export const ORIGINAL_WORKER = `providers:
  YOUR_PROVIDER:
    plugin: YOUR_PLUGIN
    model: YOUR_MODEL
    endpoint:
      base_url: YOUR_BASE_URL
      auth: {scheme: bearer, api_key: "\${MODEL_API_KEY}"}
driver_model: YOUR_PROVIDER
client:
  endpoint: "{{hub.events_endpoint}}"
security:
  confirmation:
    endpoint: "{{hub.confirm_endpoint}}"
    timeout_ms: 120000
# hub_remote_call:
#   endpoint: "{{hub.tools_endpoint}}"
persistence:
  directory: "{{session.directory}}"
  state: state
`;
