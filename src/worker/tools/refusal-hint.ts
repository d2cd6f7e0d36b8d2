import type { PathFact } from '../../../protocol/confinement.ts';
import { HOST_ALIAS } from '../../../protocol/confinement.ts';
import type { ToolBlock } from '../../../protocol/tool-text.ts';
import type { ManagedProcess } from '../processes/managed-process.ts';
import { OUTSIDE_WORKSPACE } from '../sandbox/policy/policy.ts';

const MAX_NAMED_PATHS = 5;

const READ_ONLY = /read-only file system|EROFS|resource busy|EBUSY/i;
const REFUSED_CONNECTION = /connection refused|ECONNREFUSED|couldn't connect|could not connect/i;

/** The kernel tells only the command what it refused, so this goes by what the command printed. */
const SIGNS: [RegExp, string][] = [
  [
    READ_ONLY,
    'It may write only to the workspace and $TMPDIR, and not to git hooks, git configuration or the settings of ' +
      'agents and editors, nor rename their folders.',
  ],
  [
    /permission denied|EACCES|not permitted|EPERM|no new privileges/i,
    'It may not read credentials or private files, use Unix sockets, or gain privileges.',
  ],
  [
    /network is unreachable|ENETUNREACH|resolve host|name resolution|EAI_AGAIN/i,
    'It reaches other hosts only through the proxy in HTTP_PROXY.',
  ],
  [REFUSED_CONNECTION, `Its localhost is the session's own; the machine's is ${HOST_ALIAS}, through the proxy.`],
  [
    /unable to unlink old/,
    'Git could not replace a guarded file. If it gave up, git status shows the other files that it had written by ' +
      'then; undo those first.',
  ],
  [/no such process/i, 'It cannot signal the processes of other calls; send_process can.'],
];

/** What the sandbox may have refused a confined command, and how to ask again. */
export function refusalHint(managed: ManagedProcess, output: ToolBlock[], paths: PathFact[]): string | undefined {
  if (!managed.confinement) return undefined;
  const telling = managed.exitCode ? output : output.filter(({ name }) => name.endsWith('stderr'));
  const printed = telling.map(({ body }) => body).join('\n');
  const { lostServer } = managed.confinement;
  if (lostServer && REFUSED_CONNECTION.test(printed)) return `${lostServer} If that was the server, start it again.`;
  const gitAdvice = managed.confinement.gitAdvice(output.map(({ body }) => body).join('\n'));
  // The command has its own of these, so it can write a path there that the file tools cannot.
  const isOwn = ({ real, refusal }: PathFact): boolean =>
    refusal === OUTSIDE_WORKSPACE && /^\/(tmp|dev)(\/|$)/.test(real) && !READ_ONLY.test(printed);
  const refused = paths.filter((path) => path.refusal && !isOwn(path)).slice(0, MAX_NAMED_PATHS);
  const causes = [
    ...refused.map(({ given, refusal }) => `${given} is refused: ${refusal}.`),
    ...SIGNS.flatMap(([sign, cause]) => (sign.test(printed) ? [cause] : [])),
  ];
  const askAgain = 'If that stopped it, repeat the call with full_access and the reason.';
  const sentences = [...(causes.length > 0 ? [...causes, askAgain] : []), ...gitAdvice];
  return sentences.length > 0 ? `This ran confined. ${sentences.join(' ')}` : undefined;
}
