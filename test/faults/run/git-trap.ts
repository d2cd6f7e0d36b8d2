/** A git for the hub's PATH that can be held just before a command, since those moments are too short to hit by chance. */
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Shell patterns for git's arguments. */
export const GIT_STEPS = {
  branch: 'update-ref -m simplex-hub:*',
  userFiles: 'read-tree -m -u*',
  checkout: '*read-tree --reset -u*',
  checkpoint: '*update-ref --stdin',
};

export function makeGitTrap(folder) {
  const [armed, held, draft] = ['armed', 'held', 'draft'].map((name) => join(folder, name));
  const script = `#!/bin/sh
export GIT_EXEC_PATH=${folder}
{ read -r pattern <${armed}; } 2>/dev/null && case "$*" in $pattern)
  mv ${armed} ${held} 2>/dev/null && while [ -e ${held} ]; do sleep 0.01; done
esac
exec ${Bun.which('git')} "$@"`;
  writeFileSync(join(folder, 'git'), script, { mode: 0o755 });
  let step = null;
  return {
    folder,
    arm(name) {
      step = name;
      writeFileSync(draft, `${GIT_STEPS[name]}\n`);
      renameSync(draft, armed);
    },
    /** The step at which a git is held, if one is. */
    holds: () => (existsSync(held) ? step : null),
    release() {
      for (const path of [armed, held]) rmSync(path, { force: true });
    },
  };
}
