import { z } from 'zod';
import { type RemoteRoute, readArguments } from '../link/remote-call.ts';
import { markdownSchema, type Plans } from './plans.ts';

const readSchema = z.strictObject({ operation: z.literal('read') });
const replaceSchema = z.strictObject({ operation: z.literal('replace'), markdown: markdownSchema });

export function planRoutes(plans: Plans): Record<string, RemoteRoute> {
  return {
    'plan/read': {
      run(call) {
        readArguments(readSchema, call);
        const { markdown, revision, updatedAt } = plans.read(call.session);
        return { markdown, revision, updated_at: updatedAt };
      },
    },
    'plan/replace': {
      run(call) {
        const { markdown } = readArguments(replaceSchema, call);
        const { revision, updatedAt, changed } = plans.replace(call.session, markdown);
        return { revision, updated_at: updatedAt, changed };
      },
    },
  };
}
