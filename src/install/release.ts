import { z } from 'zod';
import { parseJson } from '../../protocol/json.ts';
import { fetchText, withDeadline } from './http.ts';
import { parseVersion } from './versions.ts';

const REPOSITORY = 'Hazer-BJTU/simplex-cpp';
const GITHUB = { api: 'https://api.github.com', downloads: 'https://github.com' };
const LOOKUP_MS = 30_000;
const LOOKUP_BYTES = 2 * 1024 * 1024;

/** Names a server that answers GitHub's paths in its place. */
export const MIRROR_VARIABLE = 'SIMPLEX_WORKER_MIRROR';

export type ReleaseServer = { api: string; downloads: string };

export type Release = {
  version: string;
  /** The archive's one top directory. */
  root: string;
  archiveName: string;
  archiveUrl: string;
  checksumsUrl: string;
};

const releaseSchema = z.object({
  tag_name: z.string(),
  draft: z.boolean(),
  prerelease: z.boolean(),
  assets: z.array(z.object({ name: z.string(), browser_download_url: z.string() })),
});

export function releaseServer(mirror: string | undefined): ReleaseServer {
  if (!mirror) return GITHUB;
  const url = URL.parse(mirror);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new Error(`${MIRROR_VARIABLE} must be an http or https URL without credentials or a query`);
  }
  const base = url.href.replace(/\/+$/, '');
  return { api: base, downloads: base };
}

/** Looks up the stable release `wanted`, or the latest one. */
export async function findRelease(
  server: ReleaseServer,
  wanted: string | undefined,
  signal: AbortSignal,
): Promise<Release> {
  const url = `${server.api}/repos/${REPOSITORY}/releases/${wanted ? `tags/v${wanted}` : 'latest'}`;
  const text = await withDeadline({ task: 'the release lookup', ms: LOOKUP_MS, signal }, (bounded) =>
    fetchText({ url, maxBytes: LOOKUP_BYTES, signal: bounded }),
  );
  const { data: release } = releaseSchema.safeParse(parseJson(text));
  if (!release) throw new Error(`${url} did not answer with a release`);

  const tag = release.tag_name;
  const version = parseVersion(tag);
  if (!version || tag !== `v${wanted ?? version}`) {
    throw new Error(`the release is tagged ${JSON.stringify(tag)}, not v${wanted ?? 'MAJOR.MINOR.PATCH'}`);
  }
  if (release.draft || release.prerelease) throw new Error(`release ${tag} is a draft or a prerelease`);

  const assetUrl = (name: string): string => {
    const path = `/${REPOSITORY}/releases/download/${tag}/${name}`;
    const assets = release.assets.filter((asset) => asset.name === name);
    if (assets.length !== 1) throw new Error(`release ${tag} must hold exactly one ${name}, and has ${assets.length}`);
    if (assets[0]?.browser_download_url !== GITHUB.downloads + path) {
      throw new Error(`release ${tag} offers ${name} from an unexpected address`);
    }
    return server.downloads + path;
  };
  const root = `simplex-worker-${tag}-linux-x86_64-glibc2.34`;
  const archiveName = `${root}.tar.gz`;
  return { version, root, archiveName, archiveUrl: assetUrl(archiveName), checksumsUrl: assetUrl('SHA256SUMS') };
}
