/** Takes a snapshot of the pod's checkout, by the same rules as a checkpoint, and packs what the hub lacks of it. */
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { packOf } from '../../checkouts/git/checkpoint-store.ts';
import { headRefOf } from '../../checkouts/git/locate.ts';
import { nulSeparated, type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import { isBuildProduct, madeSince, recordMade, surveyIgnored } from '../../checkouts/ignored-files.ts';
import { tipsAndStashesOf } from '../../checkouts/side-work.ts';
import { MAX_NAMED } from '../../checkouts/task.ts';
import type { Scan } from '../../checkouts/workspace/scan.ts';
import { type PodCheckout, type PodState, SET_ASIDE_PATH, writeState } from './layout.ts';
import { MAX_TIPS, type RequestFor, type Sight, sightSchema } from './wire.ts';

const COMPACT_FROM = { bytes: 256 * 1024 * 1024, packs: 50 };

async function scanOf({ store, files }: PodCheckout, { limits }: RequestFor<'look'>, last: PodState): Promise<Scan> {
  const options = { ...limits, hidden: [], indexStamp: '' };
  return files.scan(options).catch(async () => {
    // A file may have changed while git read it, or a kill have spoilt the index, which is only a cache.
    rmSync(store.pathOf('index'), { force: true });
    await store.git.run(['read-tree', last.commit]);
    return files.scan(options);
  });
}

async function ignoredIn(
  checkout: PodCheckout,
  { isAfterSetup }: RequestFor<'look'>,
  tree: string,
): Promise<RawPath[]> {
  const scope = { ...checkout, checkout: { state: 'ready' as const }, history: { latest: () => ({ tree }) } };
  const list = checkout.store.pathOf('ignored');
  let { others } = await surveyIgnored(scope);
  if (isAfterSetup && existsSync(list)) {
    const made = madeSince(readFileSync(list, 'latin1').split('\0'), others);
    recordMade(scope, made);
    others = [...new Set(others).difference(new Set(made))];
  }
  writeFileSync(list, nulSeparated(others));
  return others.toSorted((a, b) => Number(isBuildProduct(a)) - Number(isBuildProduct(b)));
}

/** False if they cannot be read, which costs the history and never the files. */
async function collect({ files }: PodCheckout, commit: string, last: PodState): Promise<boolean> {
  const known = [last.head, last.base, ...last.tips];
  if (known.includes(commit)) return true;
  return files.collectCommits(commit, known).then(
    () => true,
    () => false,
  );
}

/** `lost` names those that cannot go to the hub. */
async function sideTipsOf(checkout: PodCheckout, last: PodState): Promise<{ tips: Sight['tips']; lost: string[] }> {
  const current = headRefOf(checkout.files.root, '.git/HEAD');
  const tips: Sight['tips'] = [];
  const lost: string[] = [];
  for (const tip of tipsAndStashesOf(checkout.files).filter(([name]) => name !== current)) {
    const fits = tips.length < MAX_TIPS && sightSchema.shape.tips.element.safeParse(tip).success;
    if (fits && (await collect(checkout, tip[1], last))) tips.push(tip);
    else lost.push(`.git/${tip[0]}`);
  }
  return { tips, lost };
}

export async function look(
  checkout: PodCheckout,
  request: RequestFor<'look'>,
  last: PodState,
): Promise<[Sight, Buffer]> {
  const { store, files } = checkout;
  const scan = await scanOf(checkout, request, last);
  const tree = scan.tree ?? (scan.comparedWith === last.commit ? last.tree : await store.treeOf(scan.comparedWith));
  const current = files.head() ?? last.head;
  const head = (await collect(checkout, current, last)) ? current : last.head;
  const isSame = tree === last.tree && head === last.head;
  const commit = isSame ? last.commit : await store.commit(tree, [head], 'The files in the pod\n');
  if (commit !== scan.comparedWith) await store.keep(commit, 'latest');
  const [{ tips, lost }, ignored] = await Promise.all([sideTipsOf(checkout, last), ignoredIn(checkout, request, tree)]);
  const state = { ...last, commit, tree, head, tips: tips.map(([, each]) => each) };
  if (!Bun.deepEquals(state, last)) writeState(state);

  const wanted = [commit, ...state.tips].filter((each) => !request.known.includes(each));
  const known = wanted.length === 0 ? [] : await store.present(request.known);
  const pack =
    wanted.length === 0 ? Buffer.alloc(0) : await packOf(store.git, [...wanted, ...known.map((each) => `^${each}`)]);
  const usage = isSame ? null : await store.usage();
  if (usage && (usage.bytes > COMPACT_FROM.bytes || usage.packs > COMPACT_FROM.packs)) {
    await store.compact([commit, ...state.tips], [last.base]);
  }
  const named = (paths: RawPath[]): string[] => paths.slice(0, MAX_NAMED).map(shownPath);
  const { base, applied } = last;
  return [
    {
      commit,
      head,
      base,
      applied,
      tips,
      leftOut: named(scan.leftOut),
      ignored: named([...(existsSync(SET_ASIDE_PATH) ? [SET_ASIDE_PATH] : []), ...lost, ...ignored]),
    },
    pack,
  ];
}
