import { SANDBOX_VARIABLE } from '../../../protocol/confinement.ts';
import { DATA_DIR_VARIABLE, PARENT_PID_VARIABLE, SECRET_NAMES_VARIABLE } from '../../../protocol/extensions.ts';
import { MCP_VARIABLE } from '../../../protocol/mcp.ts';
import { MODELS_VARIABLE } from '../../../protocol/model-settings.ts';
import type { ProviderSettings } from '../../model-api/core/provider-settings.ts';
import { expandVariables, variablesIn } from '../../model-api/core/variables.ts';
import { readMcpHandover, secretsOfServer } from './mcp-handover.ts';

export type Environment = Record<string, string | undefined>;

export type Secrets = {
  /** The worker's environment without keys and without what the hub told the worker alone. */
  commandEnvironment: Environment;
  /** Replaces every key in `text`. Short ones are placeholders such as "ollama", and occur in ordinary text. */
  redact(text: string, minLength?: number): string;
  /** For text cut out of something longer: also replaces the part of a key that either end divides. */
  redactExcerpt(text: string): string;
  /** For secrets that become known later. */
  alsoHide(keys: string[]): void;
};

export const REDACTED = '[redacted]';
const MIN_KEY_LENGTH = 12;

const WELL_KNOWN_KEYS = [
  'MODEL_API_KEY',
  'ANTHROPIC_API_KEY',
  'AZURE_OPENAI_API_KEY',
  'DEEPSEEK_API_KEY',
  'GEMINI_API_KEY',
  'GROQ_API_KEY',
  'MISTRAL_API_KEY',
  'OLLAMA_API_KEY',
  'OPENAI_API_KEY',
  'OPENROUTER_API_KEY',
  'QWEN_API_KEY',
  'TOGETHER_API_KEY',
  'XAI_API_KEY',
  'ZHIPU_API_KEY',
];

/** What the hub tells the worker alone. */
const HUB_VARIABLES = [
  PARENT_PID_VARIABLE,
  SECRET_NAMES_VARIABLE,
  DATA_DIR_VARIABLE,
  MCP_VARIABLE,
  MODELS_VARIABLE,
  SANDBOX_VARIABLE,
];

function without(environment: Environment, names: string[]): Environment {
  return Object.fromEntries(Object.entries(environment).filter(([name]) => !names.includes(name)));
}

function withoutEnds(text: string, key: string): string {
  let rest = text;
  for (let length = key.length - 1; length >= MIN_KEY_LENGTH; length -= 1) {
    if (rest.startsWith(key.slice(-length))) rest = REDACTED + rest.slice(length);
    if (rest.endsWith(key.slice(0, length))) rest = rest.slice(0, -length) + REDACTED;
  }
  return rest;
}

function redactors(keys: (string | undefined)[]): Omit<Secrets, 'commandEnvironment'> {
  let values: string[] = [];
  const alsoHide = (more: (string | undefined)[]): void => {
    values = [...values, ...more.map((value = '') => value.trim())].sort((a, b) => b.length - a.length);
  };
  alsoHide(keys);
  const redact: Secrets['redact'] = (text, minLength = MIN_KEY_LENGTH) =>
    values.reduce((rest, value) => (value.length < minLength ? rest : rest.replaceAll(value, REDACTED)), text);
  return { alsoHide, redact, redactExcerpt: (text) => values.reduce(withoutEnds, redact(text)) };
}

function mcpSecrets(environment: Environment): string[] {
  return Object.values(readMcpHandover(environment).servers).flatMap(secretsOfServer);
}

/** Another agent calls its model itself, so it keeps the keys. Which variables hold them is known by name alone. */
export function agentSecrets(environment: Environment): Secrets {
  const names = Object.keys(environment).filter((name) => /_(KEY|TOKEN|SECRET)$/.test(name));
  return {
    commandEnvironment: without(environment, HUB_VARIABLES),
    ...redactors([...names.map((name) => environment[name]), ...mcpSecrets(environment)]),
  };
}

/** Covers every provider in the file, also those that no role selects. */
export function collectSecrets(providers: ProviderSettings[], environment: Environment): Secrets {
  const credentials = providers.flatMap(({ endpoint }) => [
    endpoint.auth.api_key,
    ...Object.entries(endpoint.extra_headers)
      .filter(([header, value]) => value.includes('${') || /auth|key|token|secret/i.test(header))
      .map(([, value]) => value.replace(/^Bearer /i, '')),
  ]);
  const names = [
    ...WELL_KNOWN_KEYS,
    ...(environment[SECRET_NAMES_VARIABLE] ?? '').split(',').map((name) => name.trim()),
    ...credentials.flatMap(variablesIn),
  ];
  const literals = credentials.filter((text) => !text.includes('${')).map((text) => expandVariables(text, {}));
  const keys = [...names.map((name) => environment[name]?.trim() ?? ''), ...literals];
  const ofServers = mcpSecrets(environment);
  // As after `MODEL_API_KEY=$MY_PROVIDER_KEY simplex-hub run`.
  const copies = Object.keys(environment).filter((name) => {
    const value = environment[name]?.trim().replace(/^Bearer /i, '') ?? '';
    // A command with full access may need GITHUB_TOKEN as a server does, and a confined one loses it by its name.
    const isServers = ofServers.includes(value) && !/_(KEY|TOKEN|SECRET|PASSWORD)$/.test(name);
    return value.length >= MIN_KEY_LENGTH && (keys.includes(value) || isServers);
  });
  return {
    commandEnvironment: without(environment, [...names, ...copies, ...HUB_VARIABLES]),
    ...redactors([...keys, ...ofServers]),
  };
}
