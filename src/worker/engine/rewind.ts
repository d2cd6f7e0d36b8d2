import { z } from 'zod';
import { asObject } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { PastConversations } from '../state/past-conversations.ts';
import { shortenValue } from '../wire/display.ts';
import { check } from '../wire/inputs.ts';
import type { EngineHost } from './engine.ts';

const rewindSchema = z.object({
  request_id: z.string().max(128),
  run_id: z.string().min(1).nullable(),
  apply: z.boolean(),
});

/** Answers a `rewind` payload. `obstacle` says why none can be made now. Doing the same one twice changes nothing. */
export async function answerRewind(host: EngineHost, data: unknown, obstacle: string | null): Promise<void> {
  const { settings, conversation, emit, stopping } = host;
  try {
    if (obstacle) throw new Error(obstacle);
    const { request_id, run_id, apply } = check(rewindSchema, data);
    const past = new PastConversations(settings.paths.state);
    const thread = past.find(conversation.state, run_id);
    if (!thread) throw new Error('the worker no longer has the conversation as it was then');
    if (apply) {
      past.keep(conversation.state);
      conversation.rewindTo(thread);
      await conversation.written(stopping);
    }
    emit('rewind', { request_id });
  } catch (error) {
    emit('rewind_error', { request_id: shortenValue(asObject(data).request_id ?? null), message: errorMessage(error) });
  }
}
