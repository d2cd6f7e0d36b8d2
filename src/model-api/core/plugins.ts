import type { ModelApiName } from '../../../protocol/model-use.ts';

/** How the providers differ. */
export type Plugin = {
  baseUrl?: string;
  requestPath: string;
  /** Its API under any address. Without one, the host decides. */
  api?: ModelApiName;
  scheme: 'bearer' | 'none';
  /** Its name in the price table. */
  priceList?: string;
  models: string[];
  efforts: string[];
  /** Efforts that it refuses, each with the nearest that it takes. */
  effortAliases: Record<string, string>;
  /** `field` sends `reasoning_effort`; `object` keeps `reasoning: {effort}`; `thinking` adds DeepSeek's switch. */
  effortStyle: 'field' | 'object' | 'thinking';
  /** Body keys that the provider refuses. */
  refuses: string[];
  /** Whether every assistant message needs `reasoning_content`. Others get it back only where they sent it. */
  needsReasoning: boolean;
  quirk?: 'gemini' | 'ollama' | 'openai' | 'openrouter';
};

const GENERIC: Plugin = {
  requestPath: '/chat/completions',
  scheme: 'bearer',
  models: [],
  efforts: ['low', 'medium', 'high'],
  effortAliases: {},
  effortStyle: 'field',
  refuses: [],
  needsReasoning: false,
};

const DIFFERENCES: Record<string, Partial<Plugin>> = {
  'chat-completions': { requestPath: '/v1/chat/completions' },
  anthropic: {
    baseUrl: 'https://api.anthropic.com/v1',
    api: 'anthropic',
    priceList: 'anthropic',
    efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
  },
  deepseek: {
    baseUrl: 'https://api.deepseek.com',
    priceList: 'deepseek',
    models: ['deepseek-flash', 'deepseek-v4-pro'],
    efforts: ['low', 'high', 'max'],
    effortStyle: 'thinking',
    refuses: ['n', 'frequency_penalty', 'presence_penalty'],
    needsReasoning: true,
  },
  gemini: { baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai', priceList: 'google', quirk: 'gemini' },
  glm: {
    baseUrl: 'https://open.bigmodel.cn/api/paas/v4',
    priceList: 'zhipuai',
    efforts: ['low', 'high', 'max'],
    effortAliases: { medium: 'high', xhigh: 'max' },
    refuses: ['n', 'frequency_penalty', 'presence_penalty', 'thinking_budget'],
  },
  ollama: { baseUrl: 'http://127.0.0.1:11434/v1', scheme: 'none', quirk: 'ollama' },
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    priceList: 'openai',
    efforts: ['low', 'medium', 'high', 'xhigh'],
    quirk: 'openai',
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    priceList: 'openrouter',
    effortStyle: 'object',
    quirk: 'openrouter',
  },
  qwen: {
    baseUrl: 'https://maas.qianwenaiapi.com',
    requestPath: '/compatible-mode/v1/chat/completions',
    efforts: ['low', 'medium', 'xhigh'],
    effortAliases: { high: 'xhigh', max: 'xhigh' },
    refuses: ['n'],
  },
};

export const PLUGINS = new Map(
  Object.entries(DIFFERENCES).map(([name, differences]): [string, Plugin] => [name, { ...GENERIC, ...differences }]),
);

/** A provider that is reached by its address alone still has its ways. */
export function pluginAt({ host }: URL): Plugin | undefined {
  return [...PLUGINS.values()].find(({ baseUrl }) => baseUrl && new URL(baseUrl).host === host);
}

export const API_PATHS: Record<ModelApiName, string> = {
  'chat-completions': '/chat/completions',
  responses: '/responses',
  anthropic: '/messages',
};

export function apiAt({ host }: URL): ModelApiName {
  if (host === 'api.openai.com') return 'responses';
  return host === 'api.anthropic.com' ? 'anthropic' : 'chat-completions';
}
