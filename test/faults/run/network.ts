import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Stands between workers and the hub, on another loopback address and the same port, and breaks their sockets. */
export async function startFaultyNetwork(port) {
  const pairs = new Set();
  const frozen = new Set();
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    const pair = [near, far];
    pairs.add(pair);
    for (const [from, to] of [pair, [far, near]]) {
      from.on('error', () => {});
      from.on('data', (data) => pairs.has(pair) && to.write(data));
      from.on('close', () => pairs.delete(pair) && to.end());
    }
  });
  await once(server.listen(port, '127.0.0.2'), 'listening');
  return {
    cut() {
      for (const socket of [...pairs].flat()) socket.destroy();
    },
    /** Leaves every socket open at both ends, and passes nothing more on it: not even a close. */
    freeze() {
      for (const socket of [...pairs].flat()) frozen.add(socket);
      pairs.clear();
    },
    [Symbol.dispose]() {
      server.close();
      for (const socket of [...frozen, ...[...pairs].flat()]) socket.destroy();
    },
  };
}
