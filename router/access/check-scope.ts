import { TRPCError } from '@trpc/server';
import type { Scope } from '../../protocol/scopes.ts';
import { isAdmin, whyOutOfScope } from '../../src/hub/access/holder.ts';
import type { IncomingCall } from './incoming-call.ts';
import { PROCEDURE_SCOPES } from './procedure-scopes.ts';
import { whyBeyondSend } from './send-limits.ts';

const SCOPE_OF: Record<string, Scope | undefined> = PROCEDURE_SCOPES;

export function checkScope(call: IncomingCall): void {
  if (isAdmin(call.holder)) return;
  const needed = SCOPE_OF[call.path] ?? 'admin';
  const message = whyOutOfScope(call.holder, needed) ?? (needed === 'send' ? whyBeyondSend(call) : null);
  if (message !== null) throw new TRPCError({ code: 'FORBIDDEN', message });
}
