import type { Section } from '../state/snapshot.ts';

/** The same in every mode, so that a change of mode leaves the provider's cache of the prompt intact. */
export const CONFINEMENT_SECTION: Section = {
  name: 'confinement',
  title: 'The sandbox',
  text: [
    'A command that no person looked at runs confined, and its result says "access: confined". Such a command:',
    '- writes only to the workspace, $TMPDIR and a package cache, and not to git hooks, git configuration or the ' +
      "settings of agents and editors. It has a /tmp of its own; use $TMPDIR's path for files that you read with a file tool.",
    '- cannot read credentials, use Unix sockets, or see and signal the processes of other calls (use send_process).',
    '- shares localhost with the other confined commands only. Other hosts are reached through HTTP_PROXY, once allowed.',
    'If the task needs what was refused, repeat the call with full_access set to the reason, and a person decides. ' +
      'Do not work around a refusal.',
  ].join('\n'),
};
