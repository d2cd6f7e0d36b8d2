// Runs one prompt on the local hub, letting the agent run `echo` and nothing else.
//   node ask.mjs "What is in this folder?"
import { connect } from 'simplex-hub/client';

const hub = await connect();
try {
  const outcome = await hub.prompt({
    id: 'example',
    create: { workspace: process.cwd() },
    text: process.argv[2] ?? 'Say hello.',
    signal: AbortSignal.timeout(10 * 60_000),
    onApproval({ call }) {
      const harmless = call.name === 'run_command' && /^echo [\w .-]*$/.test(Object(call.arguments).command);
      console.error(`${harmless ? 'approved' : 'denied'}: ${call.name} ${JSON.stringify(call.arguments)}`);
      return harmless ? 'approved' : { decision: 'denied', reason: 'only echo is allowed here' };
    },
  });
  console.log(outcome.answer || outcome.error);
  process.exitCode = outcome.status === 'completed' ? 0 : 1;
} finally {
  await hub.close();
}
