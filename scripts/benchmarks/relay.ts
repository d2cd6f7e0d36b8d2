/**
 * The least that a server which keeps its events can do: it inserts each worker message into SQLite, unread, unindexed
 * and never synced, and then passes it to one subscriber. That one's replies go straight back.
 */
import { Database } from 'bun:sqlite';
import { createServer } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';

const [port, databasePath] = process.argv.slice(2);
const server = createServer((_request, response) => response.end());
const asking = new Map<string, WebSocket>();
let subscriber: WebSocket | undefined;

const db = new Database(databasePath);
db.run('PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE messages (body BLOB)');
const insert = db.query('INSERT INTO messages VALUES (?)');
const waiting: Buffer[] = [];
const commit = db.transaction(() => {
  for (const data of waiting) insert.run(data);
});

function receive(data: Buffer): void {
  if (waiting.push(data) > 1) return;
  setImmediate(() => {
    commit();
    for (const stored of waiting.splice(0)) subscriber?.send(stored, { binary: false });
  });
}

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
  socket.on('message', receive);
});
server.listen(Number(port), '127.0.0.1', 4096);
