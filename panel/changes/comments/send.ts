import type { HubClient } from '../../../router/client/core.ts';
import type { PendingComment } from './pending.ts';

export async function sendComments(client: HubClient, id: string, comments: PendingComment[]): Promise<void> {
  const parts = comments.map(({ path, line, side, quote, text }) => {
    return `${path}, ${side === 'old' ? 'removed line' : 'line'} ${line}:\n> ${quote}\n\n${text}`;
  });
  const raw = ['Please act on these comments on your changes.', ...parts].join('\n\n');
  await client.session.send.mutate({ id, content: [{ type: 'text', modality: 'text', raw }] });
}
