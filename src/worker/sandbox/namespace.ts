import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import type { SandboxPrograms } from './wrap.ts';

/** A network with nothing but a loopback, which commands can join for as long as this is not disposed of. */
export type NetworkNamespace = Disposable & {
  /** The options of nsenter that lead there. */
  entrance: string[];
  /** The rest of the resident's first line. */
  greeting: string;
  /** Writes a line to the resident, and resolves with its next one. */
  tell(line: string): Promise<string>;
  ended: Promise<unknown>;
};

/**
 * `argv` runs there unconfined. It must print its pid and stay until its input ends. Bubblewrap makes the namespace
 * because it may where `unshare` may not, as under Ubuntu's AppArmor profile.
 */
export async function openNetworkNamespace({ bwrap }: SandboxPrograms, argv: string[]): Promise<NetworkNamespace> {
  const resident = spawn(bwrap, ['--unshare-user', '--unshare-net', '--dev-bind', '/', '/', '--', ...argv], {
    cwd: '/',
    env: { PATH: process.env.PATH, HOME: process.env.HOME },
    detached: true,
  });
  resident.stdin.on('error', () => {});
  const ended = new Promise((resolve) => resident.on('exit', resolve).on('error', resolve));
  const line = await new Promise<string>((resolve, reject) => {
    let complaint = '';
    resident.stderr.on('data', (text) => (complaint = `${complaint}${text}`.slice(-1000)));
    resident.stdout.once('data', (text) => resolve(`${text}`.trim()));
    resident.on('error', reject).on('close', () => reject(new Error(complaint.trim() || 'bwrap ended without a word')));
  });
  const [pid, greeting = ''] = line.split(' ');
  using opened = new DisposableStack();
  opened.defer(() => resident.stdin.end());
  const entrance = ['user', 'net'].map((kind) => {
    const fd = opened.adopt(openSync(`/proc/${pid}/ns/${kind}`, 'r'), closeSync);
    return `--${kind}=/proc/${process.pid}/fd/${fd}`;
  });
  const kept = opened.move();
  entrance.push('--preserve-credentials');
  const tell = (text: string): Promise<string> => {
    resident.stdin.write(`${text}\n`);
    const answer = once(resident.stdout, 'data').then(([data]) => `${data}`.trim());
    return Promise.race([answer, ended.then(() => "the session's network was lost")]);
  };
  return { entrance, greeting, tell, ended, [Symbol.dispose]: () => kept.dispose() };
}
