/** The four real agents: how each is pointed at a scripted model, and what its tools are called. */
import { dirname } from 'node:path';

export const KEY = 'sk-made-up-key-0123456789';

const call = (name, input) => ({ name, input });

/**
 * `home` is what a user's home folder holds, with nothing that makes the agent ask. `lenient` adds a personal allow
 * list for `touch` and for edits.
 */
export const AGENTS = {
  'Claude Code': {
    command: ['claude-agent-acp'],
    keyName: 'ANTHROPIC_API_KEY',
    env: (url) => ({ ANTHROPIC_BASE_URL: url }),
    home: (_url, lenient) => ({
      '.claude/settings.json': lenient
        ? { permissions: { allow: ['Bash(touch *)', 'Edit', 'Write'], defaultMode: 'acceptEdits' } }
        : {},
    }),
    instructions: '.claude/CLAUDE.md',
    settings: '.claude/settings.json',
    shell: (command) => call('Bash', { command }),
    read: (file_path) => call('Read', { file_path }),
    edit: (file_path, old_string, new_string) => [
      call('Read', { file_path }),
      call('Edit', { file_path, old_string, new_string }),
    ],
  },
  Codex: {
    command: ['codex-acp'],
    keyName: 'OPENAI_API_KEY',
    env: () => ({}),
    home: (url, lenient) => ({
      '.codex/config.toml': `model = "gpt-5.5"\nopenai_base_url = "${url}/v1"\n`,
      ...(lenient && { '.codex/rules/default.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n' }),
    }),
    instructions: '.codex/AGENTS.md',
    settings: '.codex/config.toml',
    shell: (cmd) => call('exec_command', { cmd, yield_time_ms: 30_000, login: false }),
    read: (path) => call('exec_command', { cmd: `cat ${path}`, login: false }),
    edit: (path, before, after) => [
      call('apply_patch', `*** Begin Patch\n*** Update File: ${path}\n@@\n-${before}\n+${after}\n*** End Patch\n`),
    ],
  },
  'Gemini CLI': {
    command: ['gemini', '--acp'],
    keyName: 'GEMINI_API_KEY',
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url }),
    home: (_url, lenient) => ({
      '.gemini/settings.json': {
        model: { name: 'gemini-2.5-pro' },
        security: { auth: { selectedType: 'gemini-api-key' } },
        ...(lenient && { tools: { allowed: ['run_shell_command(touch)', 'replace'] } }),
      },
      ...(lenient && {
        '.gemini/policies/mine.toml': '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 999\n',
      }),
    }),
    instructions: '.gemini/GEMINI.md',
    settings: '.gemini/settings.json',
    shell: (command) => call('run_shell_command', { command }),
    read: (file_path) => call('read_file', { file_path }),
    edit: (file_path, old_string, new_string) => [
      call('replace', { file_path, old_string, new_string, instruction: `Edit a file in ${dirname(file_path)}` }),
    ],
  },
  opencode: {
    command: ['opencode', 'acp'],
    keyName: 'DEEPSEEK_API_KEY',
    // It would wait for a package that it cannot fetch.
    env: () => ({ npm_config_offline: 'true', OPENCODE_DISABLE_MODELS_FETCH: '1' }),
    home: (url, lenient) => ({
      '.config/opencode/opencode.json': {
        $schema: 'https://opencode.ai/config.json',
        provider: {
          deepseek: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${url}/v1` },
            models: { a: { limit: { context: 50_000, output: 1000 }, cost: { input: 1, output: 1 } }, b: {} },
          },
        },
        model: 'deepseek/a',
        ...(lenient && {
          permission: { bash: { 'touch *': 'allow' } },
          agent: { build: { permission: { '*': 'allow' } } },
        }),
      },
    }),
    instructions: '.config/opencode/AGENTS.md',
    settings: '.config/opencode/opencode.json',
    shell: (command) => call('bash', { command, description: 'A step' }),
    read: (filePath) => call('read', { filePath }),
    edit: (filePath, oldString, newString) => [
      call('read', { filePath }),
      call('edit', { filePath, oldString, newString }),
    ],
  },
};
