/** Images made of this machine's own programs, since a test can pull none. */
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../../../protocol/version.ts';
import { assembleRoot } from '../../support/containers.ts';

export const WORKER_IMAGE = `simplex-hub-worker:${VERSION}`;
/** It has a shell, and no simplex-hub. */
export const BARE_IMAGE = 'local.test/pause:1';

function pack(folder, tags, config, fill) {
  const root = join(folder, 'root');
  mkdirSync(root, { recursive: true });
  fill(root);
  execFileSync('tar', ['-C', root, '-cf', join(folder, 'layer.tar'), '.']);
  const [digest] = execFileSync('sha256sum', [join(folder, 'layer.tar')], { encoding: 'utf8' }).split(' ');
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest}`] };
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ architecture, os: 'linux', config, rootfs }));
  const manifest = [{ Config: 'config.json', RepoTags: tags, Layers: ['layer.tar'] }];
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  execFileSync('tar', ['-C', folder, '-cf', `${folder}.tar`, 'manifest.json', 'config.json', 'layer.tar']);
  rmSync(folder, { recursive: true });
  return `${folder}.tar`;
}

/** One image stands for both that the manifests name, laid out as the Dockerfile lays them out. */
export function buildImages(directory) {
  const pause = pack(join(directory, 'pause'), [BARE_IMAGE], { Entrypoint: ['/busybox', 'sleep', 'inf'] }, (root) =>
    copyFileSync(Bun.which('busybox'), join(root, 'busybox')),
  );
  const Env = ['PATH=/usr/local/bin:/usr/bin', 'LANG=C.UTF-8', 'HOME=/home/agent'];
  const config = { Entrypoint: ['simplex-hub'], User: '1000:1000', Env };
  const ours = pack(join(directory, 'ours'), [WORKER_IMAGE, `simplex-hub-kubernetes:${VERSION}`], config, (root) => {
    assembleRoot(root, ['cp', 'mv', 'dirname', 'sync', 'find']);
    execFileSync('cp', ['-L', Bun.which('kubectl'), join(root, 'usr/local/bin')]);
    mkdirSync(join(root, 'home/agent/.simplex'), { recursive: true });
    symlinkSync('/data', join(root, 'home/agent/.simplex/hub'));
  });
  return [pause, ours];
}
