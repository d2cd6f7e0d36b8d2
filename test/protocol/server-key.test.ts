import { expect, test } from 'vitest';
import { serverKeyName } from '../../protocol/server-key.ts';

test.each([
  ['https://API.example.com/v1/', 'MODEL_API_EXAMPLE_COM_KEY'],
  ['https://api-example.com/v1', 'MODEL_API__EXAMPLE_COM_KEY'],
  ['http://127.0.0.1:8000', 'MODEL_127_0_0_1_8000_KEY'],
  ['http://[::1]:8000', 'MODEL_____1___8000_KEY'],
])('the key of %s is kept as %s', (baseUrl, name) => {
  expect(serverKeyName(baseUrl)).toBe(name);
});
