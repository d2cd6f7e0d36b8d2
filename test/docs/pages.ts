/** Runs the manual's commands as they stand on its pages. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { BINARY, launch, ROOT } from '../support/binary.ts';

/** The fenced blocks of a page under docs/ whose language matches. */
export function blocksOf(page, language = /^(sh|bash|zsh|shell|console)$/) {
  const fences = readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/^( *)```(\w*)\n([\s\S]*?)^\1```/gm);
  return [...fences].filter((fence) => language.test(fence[2])).map((fence) => fence[3]);
}

/**
 * Gives a page's shell blocks in order, and `finish` fails while one is left. Each call names some words of the block
 * that it expects, so a block that is added or moved cannot take another's assertions.
 */
export function followPage(page, { cwd, env = {} }) {
  const left = blocksOf(page);
  const PATH = `${dirname(BINARY)}:${env.PATH ?? process.env.PATH}`;
  const take = (words) => {
    expect(left[0], `the next shell block of ${page}`).toContain(words);
    return left.shift();
  };
  const start = (words, options = {}) =>
    launch(['-ec', take(words)], { binary: 'sh', cwd, ...options, env: { ...env, PATH, ...options.env } });
  return {
    start,
    async run(words, { code = 0, ...options } = {}) {
      const result = await start(words, options).exited;
      expect(result.code, `${words}\n${result.stdout}${result.stderr}`).toBe(code);
      return result;
    },
    /** For a block that runs until Ctrl-C, which disposing of it sends. */
    leaveRunning(words) {
      const running = start(words, { detached: true });
      return Object.assign(running, {
        async [Symbol.asyncDispose]() {
          if (running.child.exitCode === null && !running.child.signalCode) process.kill(-running.child.pid, 'SIGINT');
          await running.exited;
        },
      });
    },
    skip(words, reason) {
      expect(reason).toBeTruthy();
      take(words);
    },
    finish: () => expect(left, `shell blocks of ${page} that no test runs`).toEqual([]),
  };
}
