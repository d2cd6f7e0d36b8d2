import { expect, test, vi } from 'vitest';
import { phoneAddress } from '../../src/hub/access/phone-address.ts';

vi.mock('node:os', async (original) => ({ ...(await original()), networkInterfaces: () => ({}) }));

test('a hub that listens everywhere on a machine without a network says that the network is missing', () => {
  const address = phoneAddress({ publicUrl: '', listening: { host: '0.0.0.0', port: 8800 } });
  expect(address).toEqual({ url: null, missing: expect.stringContaining('no IPv4 network') });
});
