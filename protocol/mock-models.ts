/** What the offline model can act out. A model named `mock-<scenario>` picks one. */
export const MOCK_SCENARIOS = ['auto', 'tool', 'text', 'echo', 'slow', 'error', 'plan', 'delegate', 'edit'] as const;
export type MockScenario = (typeof MOCK_SCENARIOS)[number];

/** `mock-flash` acts out whichever scenario the hub's settings name. */
export const MOCK_MODELS: string[] = ['mock-flash', ...MOCK_SCENARIOS.map((scenario) => `mock-${scenario}`)];
