import { createContext, useContext } from 'solid-js';
// biome-ignore lint/suspicious/noTsIgnore: the client is not published yet
// @ts-ignore
import type { HubClient } from '../../router/client/core.ts';

export type Hub = { client: HubClient };

export const HubContext = createContext<Hub>();

export function useHub(): Hub {
  const hub = useContext(HubContext);
  if (!hub) throw new Error('useHub needs a HubContext provider above it');
  return hub;
}
