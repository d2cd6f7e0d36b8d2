import { lstatSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { holdPath } from '../sandbox/policy/held-open.ts';
import { folderSchema, globSchema, isFolder, Listing } from './listing.ts';
import { type RipgrepEnd, runRipgrep } from './ripgrep.ts';
import { SearchScope } from './search-scope.ts';
import { defineTool, grantedPath, type Tool } from './tool.ts';

const MAX_FILES = 1000;
/** More than are shown, since the policy may yet take some out. */
const KEPT_FILES = 2 * MAX_FILES;

type Found = { first: string[]; top: Set<string>; count: number; end: RipgrepEnd };

/** The first files in name order, in fixed space however many there are. */
async function findFiles(scope: SearchScope, signal: AbortSignal): Promise<Found> {
  let first: string[] = [];
  let bound: string | undefined;
  const found = { top: new Set<string>(), count: 0 };
  function take(records: string): boolean {
    for (const printed of records.split('\0')) {
      const inner = scope.innerOf(printed);
      if (!scope.isWanted(inner)) continue;
      found.count += 1;
      if (found.top.size < KEPT_FILES) found.top.add(inner.slice(0, inner.indexOf('/') + 1) || inner);
      if (bound === undefined || inner < bound) first.push(inner);
    }
    if (first.length > 2 * KEPT_FILES) {
      first = first.sort().slice(0, KEPT_FILES);
      bound = first.at(-1);
    }
    return true;
  }
  const end = await runRipgrep({ flags: ['--files', ...scope.flags], cwd: scope.cwd, signal, terminator: '\0', take });
  return { ...found, first: first.sort(), end };
}

/** A confined process may have swapped a folder for a link while ripgrep looked. */
function isReallyThere(real: string): boolean {
  try {
    using folder = holdPath(dirname(real));
    return lstatSync(`${folder.path}/${basename(real)}`, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

function listingOf(scope: SearchScope, inners: string[]): Listing {
  const listing = new Listing(MAX_FILES);
  for (const inner of inners) {
    if (listing.isFull) break;
    const { given, real } = scope.pathOf(inner);
    if (scope.mayRead(inner) && isReallyThere(real)) listing.add(given);
  }
  return listing;
}

export function listFilesTool(): Tool {
  return defineTool({
    type: 'read_only',
    name: 'list_files',
    description: 'List the files under a folder, at any depth, without links and what Git ignores.',
    schema: z.strictObject({ path: folderSchema, pattern: globSchema }),
    async run({ path, pattern }, { signal }, grant) {
      const asked = grantedPath(grant, path);
      if (!(await isFolder(asked))) {
        return formatToolText({ fields: { path, file_count: 1 }, blocks: [{ name: 'files', body: `${path}\n` }] });
      }
      const scope = new SearchScope(asked, grant.policy(), pattern);
      let found = await findFiles(scope, signal);
      if (found.count === 0 && (await scope.widenIfAllIgnored(signal))) found = await findFiles(scope, signal);
      const listing = listingOf(scope, found.first);
      listing.isFull ||= found.count > found.first.length;
      const unnameable = found.first.filter((inner) => inner.includes('\uFFFD')).length;
      const fields = { path, file_count: listing.lines.length, ...listing.caveats(found.end, scope, unnameable) };
      // The first files in name order say little about a large tree, and nothing of where else to look.
      const top = listing.isFull && !pattern ? [listingOf(scope, [...found.top].sort()).block('top_level')] : [];
      return formatToolText({ fields, blocks: [...top, listing.block('files')] });
    },
  });
}
