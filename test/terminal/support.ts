import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify, stripVTControlCharacters } from 'node:util';
import { onTestFinished } from 'vitest';
import { until } from '../support/hub.ts';

const execute = promisify(execFile);

/** A shell that reads no profile of the machine's. */
export const SHELL = ['bash', '--norc', '--noprofile'];

export function socketUrl(hub, terminal, query = {}) {
  return `${hub.url}terminal/${terminal.id}?${new URLSearchParams({ token: hub.token, cols: 100, rows: 30, ...query })}`;
}

/** Creates a session without a worker, and a shell in it for each name. */
export async function createTerminals(hub, sessionId, ...names) {
  await hub.api.session.create.mutate({ id: sessionId });
  const terminals = [];
  for (const name of names) terminals.push(await hub.api.terminal.create.mutate({ sessionId, name, command: SHELL }));
  return terminals;
}

/** Connects a viewer, which is closed when the test ends. `text` is what it has been sent, without escape sequences. */
export async function view(hub, terminal, query = {}) {
  const socket = new WebSocket(socketUrl(hub, terminal, query).replace('http', 'ws'));
  socket.binaryType = 'arraybuffer';
  const decoder = new TextDecoder();
  let questions = 0;
  const viewer = {
    socket,
    raw: '',
    bytes: 0,
    get text() {
      return stripVTControlCharacters(viewer.raw);
    },
    closed: once(socket, 'close').then(([{ code, reason }]) => ({ code, reason })),
    type: (text) => socket.send(Buffer.from(text)),
    control: (frame) => socket.send(JSON.stringify(frame)),
    sees: (text) => until(() => viewer.text.includes(text), `the viewer to see ${text}`),
    /** The one line that a command prints in the viewer's shell. */
    async ask(command) {
      const mark = ++questions + Math.random().toString(36).slice(2, 6);
      viewer.type(`printf '<%s|%s>\\n' ${mark} "$(${command})"\r`);
      const answer = () => new RegExp(`<${mark}\\|([^>]*)>`).exec(viewer.text);
      return (await until(answer, `the answer to ${command}`))[1];
    },
  };
  socket.onmessage = ({ data }) => {
    viewer.bytes += data.byteLength;
    viewer.raw = viewer.raw.slice(-200_000) + decoder.decode(data, { stream: true });
  };
  onTestFinished(() => socket.close());
  await once(socket, 'open');
  return viewer;
}

/** A viewer's bare TCP connection, just after the handshake. It reads only while it is resumed. */
export async function bareViewer(hub, terminal) {
  const { port, host, pathname, search } = new URL(socketUrl(hub, terminal));
  const socket = connect(Number(port), '127.0.0.1').on('error', () => {});
  const headers = [`Host: ${host}`, 'Connection: Upgrade', 'Upgrade: websocket', 'Sec-WebSocket-Version: 13'];
  socket.write(
    `GET ${pathname}${search} HTTP/1.1\r\n${headers.join('\r\n')}\r\nSec-WebSocket-Key: ${btoa('0'.repeat(16))}\r\n\r\n`,
  );
  const [reply] = await once(socket, 'data');
  if (!String(reply).startsWith('HTTP/1.1 101')) throw new Error(`The viewer was refused: ${reply}`);
  socket.pause();
  return Object.assign(socket, {
    type: (text) => socket.write(Buffer.from([0x82, 0x80 | text.length, 0, 0, 0, 0, ...Buffer.from(text)])),
  });
}

/** Drops this many connections without a close frame, at every stage of attaching. */
export async function dropViewers(hub, terminal, count) {
  const lane = async (first) => {
    for (let number = first; number < count; number += 4) {
      const socket = await bareViewer(hub, terminal);
      if (number % 3 > 0) await once(socket.resume(), 'data');
      if (number % 2 === 0) socket.resetAndDestroy();
      else socket.destroy();
    }
  };
  await Promise.all([0, 1, 2, 3].map(lane));
}

/** Runs tmux against a terminal's server the way a person would: from the attach command that the hub shows. */
export async function tmux(terminal, ...args) {
  const client = terminal.attachCommand.replace(/ attach .*/, '').replace(' exec -it ', ' exec ');
  return (await execute('/bin/sh', ['-c', `${client} "$@"`, 'sh', ...args])).stdout.trimEnd();
}

export async function tmuxSessions(terminal) {
  return (await tmux(terminal, 'list-sessions', '-F', '#{session_name}')).split('\n');
}

export function openFiles(pid) {
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
}

export function ptysOf(hub) {
  return openFiles(hub.process.child.pid).filter((path) => /^\/dev\/(ptmx|pts)/.test(path));
}

/** The command lines of the processes that mention this text. */
export function processesWith(text) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
      return line.includes(text) ? line : [];
    } catch {
      return [];
    }
  });
}

/** Puts a script named `program` in `folder` that runs `before`, then the real program. Returns the PATH to use. */
export function wrapProgram(folder, program, before) {
  writeFileSync(join(folder, program), `#!/bin/sh\nhere="${folder}"\n${before}\nexec ${Bun.which(program)} "$@"\n`);
  chmodSync(join(folder, program), 0o755);
  return `${folder}:${process.env.PATH}`;
}
