import { inert } from '../common/entry-text.ts';
import { printJson, printLines, printNote } from '../common/output.ts';
import { hubCommand, withHub } from '../operate/command.ts';
import { EXIT, usageError } from '../request/ending.ts';
import { fileLines } from './words.ts';

type Flags = { remote?: string; pr?: boolean; title?: string; body?: string; draft?: boolean; json?: boolean };

export function main(args: string[]): Promise<number> {
  const command = hubCommand('push', "Pushes the branch of a session's checkout, and can open a pull request.", [
    'simplex-hub push build',
    'simplex-hub push build --pr --title "Fix the build" --draft',
  ])
    .argument('<session>')
    .option('--remote <name>', 'default: where git would push the base')
    .option('--pr', 'open a pull request, with gh')
    .option('--title <text>', "the pull request's title (default: the first line of the commit message)")
    .option('--body <text>', "the pull request's description")
    .option('--draft', 'open it as a draft')
    .option('--json', 'print the result as one object');

  return withHub(command, args, async ({ client }) => {
    const [id = ''] = command.args;
    const { remote, pr, title, body, draft, json } = command.opts<Flags>();
    if (!pr && (title || body || draft))
      throw usageError('--title, --body and --draft describe a pull request; add --pr');
    const result = await client.changes.push.mutate({ id, remote, pullRequest: pr && { title, body, draft } });
    const { branch, commit, pullRequest, leftOut } = result;
    if (leftOut.length > 0)
      printNote(['simplex-hub: in no checkpoint, and not pushed:', ...fileLines(leftOut)].join('\n'));
    const lines = [
      `pushed ${branch} to ${result.remote} at ${commit.slice(0, 12)}`,
      ...(pullRequest ? [pullRequest] : []),
    ];
    await (json ? printJson(result) : printLines(lines.map(inert)));
    return EXIT.completed;
  });
}
