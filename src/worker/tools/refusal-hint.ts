import type { PathFact } from '../../../protocol/confinement.ts';
import type { ToolBlock } from '../../../protocol/tool-text.ts';
import type { ManagedProcess } from '../processes/managed-process.ts';
import { HOST_ALIAS } from '../sandbox/network/addresses.ts';

const MAX_NAMED_PATHS = 5;

/** The kernel tells only the command what it refused, so this goes by what the command printed. */
const SIGNS: [RegExp, string][] = [
  [
    /read-only file system|EROFS|resource busy|EBUSY/i,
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
  [
    /connection refused|ECONNREFUSED|couldn't connect|could not connect/i,
    `Its localhost is the session's own; the machine's is ${HOST_ALIAS}, through the proxy.`,
  ],
  [/no such process/i, 'It cannot signal the processes of other calls; send_process can.'],
];

/** What the sandbox may have refused a confined command, and how to ask again. */
export function refusalHint(managed: ManagedProcess, output: ToolBlock[], paths: PathFact[]): string | undefined {
  if (!managed.confinement) return undefined;
  const telling = managed.exitCode ? output : output.filter(({ name }) => name.endsWith('stderr'));
  const printed = telling.map(({ body }) => body).join('\n');
  const refused = paths.filter(({ refusal }) => refusal).slice(0, MAX_NAMED_PATHS);
  const causes = [
    ...refused.map(({ given, refusal }) => `${given} is refused: ${refusal}.`),
    ...SIGNS.flatMap(([sign, cause]) => (sign.test(printed) ? [cause] : [])),
  ];
  if (causes.length === 0) return undefined;
  return `This ran confined. ${causes.join(' ')} If that stopped it, repeat the call with full_access and the reason.`;
}
