/** Where an agent's hook puts a call to the worker, and waits for the answer. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { asObject, isTooDeep, type JsonObject, MAX_JSON_DEPTH, parseJson } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HOOK_VARIABLE } from '../../agents/hook.ts';

const MAX_REQUEST_CHARS = 32 * 1024 * 1024;
const MAX_CONNECTIONS = 256;
const INTRODUCTION_MS = 30_000;
const PASSED = 'passed';

/** Resolves with the reason for a denial, or `null` to let the call go on. */
export type HookHandler = (input: JsonObject, withdrawn: AbortSignal) => Promise<string | null>;

export type HookServer = Disposable & { port: number; variables: Record<string, string> };

/** On loopback, since a confined agent has no Unix sockets. A request is the secret, then one line of JSON. */
export async function openHookServer(handle: HookHandler): Promise<HookServer> {
  const secret = crypto.randomUUID();
  const serve = (socket: Socket): void => {
    const closed = new AbortController();
    let request = '';
    socket.on('error', () => {}).on('close', () => closed.abort());
    socket.setTimeout(INTRODUCTION_MS, () => socket.destroy());
    socket.setEncoding('utf8').on('data', async (chunk: string) => {
      request += chunk;
      const isStranger = request.length >= secret.length && !request.startsWith(secret);
      if (isStranger) return void socket.destroy();
      if (request.length > MAX_REQUEST_CHARS) return void socket.end('the call is over 32 MiB');
      if (!chunk.endsWith('\n') || request.length < secret.length) return;
      socket.setTimeout(0);
      const input = parseJson(request.slice(secret.length));
      if (isTooDeep(input, MAX_JSON_DEPTH - 8)) return void socket.end('the call is nested too deeply');
      const denial = await handle(asObject(input), closed.signal).catch(errorMessage);
      socket.end(denial === null ? PASSED : `The call was denied: ${denial}`);
    });
  };
  const server = createServer(serve);
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { port, variables: { [HOOK_VARIABLE]: `${port}/${secret}` }, [Symbol.dispose]: () => server.close() };
}

/** The hook itself. It asks about a command given as an argument, or else the call on its stdin. Returns its exit code. */
export async function runHook(command: string | undefined): Promise<number> {
  const [port, secret] = (process.env[HOOK_VARIABLE] ?? '').split('/');
  const ask = async (): Promise<string> => {
    const input = command === undefined ? JSON.parse(await text(process.stdin)) : { command };
    const socket = connect(Number(port), '127.0.0.1');
    socket.write(`${secret}${JSON.stringify(input)}\n`);
    return text(socket);
  };
  const answer = await ask().catch(() => '');
  if (answer === PASSED) return 0;
  console.error(answer || 'The call was denied: simplex-hub could not be asked.');
  return 2;
}
