import { connect } from 'node:net';

const UPGRADE = {
  Connection: 'Upgrade',
  Upgrade: 'websocket',
  'Sec-WebSocket-Version': '13',
  'Sec-WebSocket-Key': 'MDEyMzQ1Njc4OWFiY2RlZg==',
};

/** Writes bytes to the URL's port and resolves with the first reply, or `""` if the socket just closes. */
export function exchange(url, bytes) {
  const { hostname, port } = new URL(url);
  return new Promise((resolve) => {
    const socket = connect(Number(port), hostname, () => socket.write(bytes));
    socket.on('error', () => {}).on('close', () => resolve(''));
    socket.once('data', (data) => {
      resolve(data.toString());
      socket.destroy();
    });
  });
}

/** The status of a GET with exactly these headers, which `fetch` would not allow. */
export async function statusOf(url, headers = {}) {
  const { host, pathname, search } = new URL(url);
  const lines = Object.entries({ Host: host, ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  return Number((await exchange(url, `GET ${pathname}${search} HTTP/1.1\r\n${lines.join('')}\r\n`)).split(' ')[1]);
}

/** The status of a WebSocket upgrade: 101 if it was accepted. */
export function upgradeStatus(url, headers = {}) {
  return statusOf(url, { ...UPGRADE, ...headers });
}
