import { expect, test } from 'vitest';
import { unattendedAnswer } from '../../src/hub/approvals/unattended.ts';

test.each([
  ['mcp__notes__add', "add --allow 'mcp__notes__add:*'."],
  ['write_file', 'add --allow-full write_file:PATH.'],
  ['run_command', '--allow-full, under --confirm deny --allow run_command --allow write_file'],
  ['network', '--allow network:HOST.'],
])('the advice for a %s that Auto mode cannot cover keeps the other calls running', (name, advice) => {
  const answer = unattendedAnswer({ call: { name }, suggestedRules: [] }, 'auto');
  expect(answer).toEqual({ decision: 'denied', reason: expect.stringContaining(advice) });
});
