import { MOCK_SCENARIOS, type MockScenario } from '../../protocol/mock-models.ts';

export function scenarioFor(model: string, fallback: string): MockScenario {
  return (
    MOCK_SCENARIOS.find((scenario) => model === `mock-${scenario}`) ??
    MOCK_SCENARIOS.find((scenario) => scenario === fallback) ??
    'auto'
  );
}
