import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { until } from '../support/hub.ts';

/** Creates a session from a launch file and the hub's own worker template, which `edit` may change. */
export async function createWith(hub, id, launch, { edit = (text) => text, spec = {} } = {}) {
  const { text } = await hub.api.config.template.query({ kind: 'worker', source: 'deployment' });
  const launchText = typeof launch === 'string' ? launch : JSON.stringify(launch);
  await hub.api.config.save.mutate({ kind: 'worker', id, text: edit(text), revision: null });
  await hub.api.config.save.mutate({ kind: 'launch', id, text: launchText, revision: null });
  return hub.api.session.create.mutate({ id, spec: { launchConfig: id, workerConfig: id, ...spec } });
}

export async function startWith(hub, id, launch, options = undefined) {
  await createWith(hub, id, launch, options);
  return hub.api.session.start.mutate({ id });
}

/** A launch file that runs a shell script in the session's folder. */
export function shell(script, { launcher = {}, ...rest } = {}) {
  return { launcher: { kind: 'command', command: ['sh', '-c', script, 'sh'], ...launcher }, ...rest };
}

export function writeFile(path, text, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  chmodSync(path, mode);
  return path;
}

/** A program that prints its working directory and its arguments, one a line. */
export const writeEcho = (path) => writeFile(path, '#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"\n', 0o755);

export const inSession = (hub, id, ...names) => join(hub.dataDir, 'sessions', id, ...names);

/** Waits for the session's process to end, and returns it. */
export const ended = async (hub, id) => (await hub.session(id, (session) => session.process?.exitedAt)).process;

/** Waits for the session's process to end, and returns the lines that it printed. */
export const printed = async (hub, id) => (await ended(hub, id)).output.split('\n');

/** Waits for a script to write a pid to a file. */
export const pidIn = (path) => until(() => existsSync(path) && Number(readFileSync(path, 'utf8')), `a pid in ${path}`);

/** Sends a message, approves the one call that the mock proposes, and returns that call's result as text. */
export async function approveOneCall(hub, id) {
  const { requestId } = await hub.api.session.send.mutate({ id, text: 'Run it.' });
  await hub.api.approval.decide.mutate({ id: (await hub.approval(id)).id, decision: 'approved' });
  await hub.outcome(id, requestId);
  const answers = (await hub.entries(id)).filter((entry) => entry.event === 'model_response');
  return answers.at(-1).data.content[0].raw;
}
