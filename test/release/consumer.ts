// A user's program, which is type-checked against the installed package and never run.
import { type Approval, connect, type Entry, errorCode, type PromptOutcome, type Session } from 'simplex-hub/client';

const { client, prompt } = await connect({ dataDir: '.' });

export const sessions: Session[] = await client.session.list.query();
export const approvals: Approval[] = await client.approval.list.query();
export const version: string = (await client.hub.info.query()).version;
export const sent: { requestId: string } = await client.session.send.mutate({ id: 'a', text: 'go' });
export const code: string | undefined = errorCode(new Error());
export const outcome: PromptOutcome = await prompt({
  id: 'a',
  text: 'go',
  onApproval: async ({ call }) => (call.name === 'run_command' ? 'denied' : undefined),
});

client.session.onEvents.subscribe(
  { id: 'a' },
  {
    onData({ data }) {
      const entries: Entry[] = data.entries;
      // @ts-expect-error a batch is not `any`
      return data.nothing ?? entries;
    },
    onError: (error) => error.data?.hubCode === 'unknown_session',
  },
);

// @ts-expect-error there is no such procedure
client.session.nothing.query();
// @ts-expect-error a query is not a mutation
client.session.list.mutate();
// @ts-expect-error the id is required
client.session.get.query({});
// @ts-expect-error that is not a decision
client.approval.decide.mutate({ id: 'a', decision: 'maybe' });
// @ts-expect-error a result is not `any`
export const wrong: number = (await client.session.get.query({ id: 'a' })).id;
// @ts-expect-error nor is what a handler may answer
prompt({ id: 'a', onApproval: () => true });
