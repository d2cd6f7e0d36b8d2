/**
 * The floor: passes worker messages to one subscriber and its replies back, storing and validating nothing.
 * Given a database path, it also inserts each message there, unread and unindexed: the floor for anything in SQLite.
 */
import { Database } from 'bun:sqlite';
import { createServer } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';

const server = createServer((_request, response) => response.end());
const asking = new Map<string, WebSocket>();
let subscriber: WebSocket | undefined;

function storingIn(path: string): (data: Buffer) => void {
  const db = new Database(path);
  db.run('PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE messages (body BLOB)');
  const insert = db.query('INSERT INTO messages VALUES (?)');
  const waiting: Buffer[] = [];
  const commit = db.transaction(() => {
    for (const data of waiting) insert.run(data);
  });
  return (data) => {
    if (waiting.push(data) > 1) return;
    setImmediate(() => {
      commit();
      for (const stored of waiting.splice(0)) pass(stored);
    });
  };
}

const [port, databasePath] = process.argv.slice(2);
const pass = (data: Buffer): void => subscriber?.send(data, { binary: false });
const receive = databasePath ? storingIn(databasePath) : pass;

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
