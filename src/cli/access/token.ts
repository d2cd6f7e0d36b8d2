import { Argument } from 'commander';
import type { TokenView } from '../../../protocol/tokens.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { headings, printJson, printLines, printNote, roughly, shortId, tableLines } from '../common/output.ts';
import { hubCommand, MIN_PREFIX_LENGTH, withHub } from '../operate/command.ts';
import { EXIT, ExitError } from '../request/ending.ts';
import { newToken, type TokenFlags, withTokenFlags } from './token-flags.ts';

function cellsOf({ id, name, scope, lastUsedAt, expiresAt, repositories }: TokenView): string[] {
  const now = Date.now();
  const used = lastUsedAt === null ? 'never' : `${roughly(now - lastUsedAt)} ago`;
  const expiry = expiresAt === null ? 'never' : expiresAt > now ? `in ${roughly(expiresAt - now)}` : 'expired';
  return [shortId(id), name, scope.join(','), used, expiry, repositories.join(' ')];
}

async function printTable(tokens: TokenView[]): Promise<void> {
  const top = headings('TOKEN', 'NAME', 'SCOPE', 'LAST USED', 'EXPIRES', 'REPOSITORIES');
  if (tokens.length === 0) printNote('There is only the panel token. "simplex-hub token create NAME" makes another.');
  else await printLines(tableLines([top, ...tokens.map((token) => ({ cells: cellsOf(token) }))]));
}

async function find(client: HubClient, given: string): Promise<TokenView> {
  const isMeant = ({ id, name }: TokenView): boolean =>
    name === given || (given.length >= MIN_PREFIX_LENGTH && id.startsWith(given));
  const [found, other] = (await client.token.list.query()).filter(isMeant);
  // What was given may be a token itself, so it is not repeated.
  if (!found) throw new Error('no token has that name or id; "simplex-hub token list" shows them');
  if (other) throw new Error(`several tokens match "${given}"; give the id that "simplex-hub token list" shows`);
  return found;
}

export function main(args: string[]): Promise<number> {
  const base = hubCommand('token', 'Makes, lists and revokes named tokens. A new token is printed this once.', [
    'simplex-hub token create ci --scope send --repository ~/code/app --expires 30d',
    'simplex-hub token list',
    'simplex-hub token revoke ci',
  ]);
  const command = withTokenFlags(base, 'read')
    .addArgument(new Argument('[action]').choices(['list', 'create', 'revoke']).default('list'))
    .argument('[name]', "a new token's name, or the name or id of the one to revoke")
    .option('--json', 'print the result as JSON');

  return withHub(command, args, async ({ client }) => {
    const [action = 'list', name] = command.args;
    const flags = command.opts<TokenFlags & { json?: boolean }>();
    if (action !== 'create' && (flags.scope || flags.expires || flags.repository)) {
      throw new ExitError('--scope, --expires and --repository go with "token create"', EXIT.usage);
    }
    if (action === 'list') {
      const tokens = (await client.token.list.query()).filter((token) => name === undefined || token.name === name);
      await (flags.json ? printJson(tokens) : printTable(tokens));
    } else if (!name) throw new ExitError(`give a name: simplex-hub token ${action} NAME`, EXIT.usage);
    else if (action === 'create') {
      const made = await client.token.create.mutate(newToken(name, flags, 'read'));
      await (flags.json ? printJson(made) : printLines([made.token]));
      printNote(`simplex-hub: made "${made.name}" with the scope ${made.scope.join(', ')}. It is not shown again.`);
    } else {
      const gone = await client.token.revoke.mutate({ id: (await find(client, name)).id });
      await (flags.json ? printJson(gone) : printLines([`revoked ${gone.name}`]));
    }
    return EXIT.completed;
  });
}
