import type { McpServer } from '@agentclientprotocol/sdk';
import type { WorkerSettings } from '../settings/load.ts';

export function mcpServersOf(_settings: WorkerSettings): McpServer[] {
  return [];
}
