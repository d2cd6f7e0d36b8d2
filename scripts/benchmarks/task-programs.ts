/** How each command-line agent is given a task and a scripted model, with its shell calls allowed and nothing else on. */
import { join } from 'node:path';
import { Glob } from 'bun';
import { root } from '../compile.ts';
import { BINARY } from './servers.ts';

export type Program = {
  command: string[];
  env?: Record<string, string>;
  /** By their paths in the home folder. */
  files?: Record<string, string>;
  shell: (command: string) => { name: string; input: object };
  /** Where its work ends up, if not in the work tree. */
  branch?: string;
};

const PROMPT = 'Take the steps.';
const KEY = 'sk-made-up-key-0123456789';

/** The native program itself: npm's wrapper would add a Node process to its time and memory. */
function native(pattern: string): string {
  const cwd = join(root, 'node_modules/.cache/agents/node_modules');
  const [path] = new Glob(pattern).scanSync({ cwd, absolute: true });
  if (!path) throw new Error(`${pattern} is not installed; scripts/bench installs it`);
  return path;
}

function ours(url: string, flags: string[]): Program {
  return {
    command: [BINARY, 'run', '--base-url', `${url}/v1`, '--model', 'scripted', ...flags, PROMPT],
    env: { MODEL_API_KEY: KEY },
    shell: (command) => ({ name: 'run_command', input: { command } }),
  };
}

export const plain = (url: string): Program => ours(url, ['--confirm', 'approve']);

export function auto(url: string): Program {
  const branch = `task-${crypto.randomUUID()}`;
  return { ...ours(url, ['--confirm', 'auto', '--checkout', '--branch', branch]), branch };
}

export function claude(url: string): Program {
  const quiet = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_AUTOUPDATER: '1' };
  return {
    command: [native('@anthropic-ai/claude-agent-sdk-*/claude'), '-p', PROMPT, '--allowedTools', 'Bash'],
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, ...quiet },
    shell: (command) => ({ name: 'Bash', input: { command } }),
  };
}

export function codex(url: string): Program {
  const config = Bun.TOML.stringify({
    model: 'gpt-5.5',
    model_provider: 'scripted',
    model_providers: { scripted: { name: 'scripted', base_url: `${url}/v1`, wire_api: 'responses', env_key: 'KEY' } },
    analytics: { enabled: false },
    features: { plugins: false, apps: false },
  });
  return {
    command: [native('@openai/codex-*/vendor/*/bin/codex'), 'exec', '--sandbox', 'danger-full-access', PROMPT],
    env: { KEY },
    files: { '.codex/config.toml': config ?? '' },
    shell: (cmd) => ({ name: 'exec_command', input: { cmd, login: false } }),
  };
}

/** Even with `--pure` it would wait for its plugin package and its list of models. */
export const OPENCODE_OFFLINE: Record<string, string> = {
  npm_config_offline: 'true',
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  OPENCODE_DISABLE_MODELS_FETCH: '1',
  OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
  OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
};

export function opencode(url: string): Program {
  const scripted = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${url}/v1`, apiKey: KEY },
    models: { a: {} },
  };
  const config = { provider: { scripted }, model: 'scripted/a', permission: { bash: 'allow' } };
  return {
    command: ['opencode', 'run', '--pure', PROMPT],
    env: { ...OPENCODE_OFFLINE, OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
    shell: (command) => ({ name: 'bash', input: { command, description: 'A step' } }),
  };
}
