import { config } from 'zod/v4/core';
import { errorMessage, revealHidden } from '../../protocol/text.ts';
import { COMMANDS } from './commands.ts';
import { printNote } from './common/output.ts';

// Most schemas are used a few times, so generating a parser for each costs more than it saves.
config({ jitless: true });

const given = process.argv.slice(2);
const args = given[0] === 'help' ? [...given.slice(1), '--help'] : given;
const [first = ''] = args;
const named = Object.hasOwn(COMMANDS, first);

// A reader that went away must not take a command's clean-up with it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  const command = await COMMANDS[named ? first : 'serve']?.load();
  process.exitCode = await command?.main(named ? args.slice(1) : args);
} catch (error) {
  printNote(`simplex-hub: ${revealHidden(errorMessage(error))}`);
  process.exitCode = 1;
}
// Pipes take output asynchronously; exiting before they drain would cut it short.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit();
