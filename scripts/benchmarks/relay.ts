/** The floor: passes worker messages to one subscriber and its replies back, storing and validating nothing. */
import { createServer } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';

const server = createServer((_request, response) => response.end());
const asking = new Map<string, WebSocket>();
let subscriber: WebSocket | undefined;

new WebSocketServer({ server }).on('connection', (socket, request) => {
  const [, role, name = ''] = (request.url ?? '').split('/');
  if (role === 'subscribe') {
    subscriber = socket;
    socket.on('message', (reply) => asking.get(reply.toString())?.send('approved'));
    return;
  }
  if (role === 'confirm') {
    asking.set(name, socket);
    socket.on('close', () => asking.delete(name));
  }
  socket.on('message', (data) => subscriber?.send(data, { binary: false }));
});
server.listen(Number(process.argv[2]), '127.0.0.1', 4096);
