// pass-on.ts '{from, to, tls}': passes connections from one address to another, until its input ends. It prints the
// address that it listens on. A Unix socket on one side takes them into or out of a network namespace.
import { connect, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';

export function passTo(address) {
  return (near) => {
    const far = connect(address);
    for (const [one, other] of [
      [near, far],
      [far, near],
    ])
      one.on('error', () => other.destroy()).pipe(other);
  };
}

if (import.meta.main) {
  const { from, to, tls } = JSON.parse(process.argv[2]);
  const server = tls ? createTlsServer(tls, passTo(to)) : createServer(passTo(to));
  server.listen(from, () => process.stdout.write(JSON.stringify(server.address())));
  process.stdin.on('end', () => process.exit()).resume();
}
