/** How the providers differ. All of them speak streamed chat completions. */
export type Plugin = {
  baseUrl?: string;
  requestPath: string;
  scheme: 'bearer' | 'none';
  models: string[];
  efforts: string[];
  /** `field` sends `reasoning_effort`; `object` keeps `reasoning: {effort}`; `thinking` adds DeepSeek's switch. */
  effortStyle: 'field' | 'object' | 'thinking';
  /** Body keys that the provider refuses. */
  refuses: string[];
  /** Whether every assistant message needs `reasoning_content`. Others get it back only where they sent it. */
  needsReasoning: boolean;
};

const GENERIC: Plugin = {
  requestPath: '/chat/completions',
  scheme: 'bearer',
  models: [],
  efforts: ['low', 'medium', 'high'],
  effortStyle: 'field',
  refuses: [],
  needsReasoning: false,
};

export const PLUGINS = new Map<string, Plugin>([
  ['chat-completions', { ...GENERIC, requestPath: '/v1/chat/completions' }],
  [
    'deepseek',
    {
      ...GENERIC,
      baseUrl: 'https://api.deepseek.com',
      models: ['deepseek-flash', 'deepseek-v4-pro'],
      efforts: ['low', 'high', 'max'],
      effortStyle: 'thinking',
      refuses: ['n', 'frequency_penalty', 'presence_penalty'],
      needsReasoning: true,
    },
  ],
  ['openai', { ...GENERIC, baseUrl: 'https://api.openai.com/v1' }],
  ['openrouter', { ...GENERIC, baseUrl: 'https://openrouter.ai/api/v1', effortStyle: 'object' }],
  ['ollama', { ...GENERIC, baseUrl: 'http://127.0.0.1:11434/v1', scheme: 'none' }],
]);
