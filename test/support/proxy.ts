import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Serves the hub under /team/hub/, and can cut every connection. It passes WebSockets while `upgrades()` holds. */
export async function startProxy(hub, upgrades = () => true) {
  const sockets = new Set();
  const strayPaths = [];
  const server = createServer((near) => {
    const far = connect(Number(new URL(hub.url).port), '127.0.0.1');
    sockets.add(near);
    near.on('data', (data) => {
      const text = data.toString('latin1');
      if (/^upgrade:/im.test(text) && !upgrades()) return near.destroy();
      if (/^GET \/(?!team\/hub\/)/.test(text)) strayPaths.push(text.split(' ')[1]);
      far.write(text.replace(/^GET \/team\/hub/, 'GET '), 'latin1');
    });
    far.pipe(near);
    near.on('error', () => {}).on('close', () => far.destroy());
    far.on('error', () => near.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => void socket.destroy());
  onTestFinished(() => {
    server.close();
    cut();
  });
  return { url: `http://127.0.0.1:${server.address().port}/team/hub/`, token: hub.token, cut, strayPaths };
}
