// Prints a line for each run of a session, past and future. It misses and repeats none when the hub restarts.
//   node watch.mjs SESSION
import { connect } from 'simplex-hub/client';

const hub = await connect();
hub.client.session.onEvents.subscribe(
  { id: process.argv[2] ?? 'example' },
  {
    onData({ data }) {
      for (const entry of data.entries) {
        if (entry.kind !== 'event' || entry.event !== 'run_finished') continue;
        console.log(new Date(entry.at).toISOString(), entry.requestId, Object(entry.data).status);
      }
    },
    onError(error) {
      console.error(error.message);
      process.exit(1);
    },
    onComplete: () => hub.close(),
  },
);
