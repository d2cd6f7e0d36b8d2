import { basename } from 'node:path';

const ENGINES = ['docker', 'podman'];
const OTHER_REMOTE_PROGRAMS = ['docker-compose', 'nerdctl', 'kubectl', 'ssh'];
/** Braces are those of a template's placeholders. */
const CONTAINER_NAME = /^[A-Za-z0-9{][\w.{}-]{0,200}$/;

/** Where a launcher's command puts its worker. The hub can reach a container only if it has a name. */
export type LaunchDestination =
  | { kind: 'host' }
  | { kind: 'container'; program: string; name: string | null }
  | { kind: 'remote'; program: string; isEngine: boolean };

/** The value of a command's first `--option value` or `--option=value`. */
export function optionIn(argv: string[], option: string): string | undefined {
  const at = argv.findIndex((word) => word === option || word.startsWith(`${option}=`));
  return argv[at] === option ? argv[at + 1] : argv[at]?.slice(option.length + 1);
}

/** Takes a command line, or its template. */
export function launchDestinationOf(argv: string[]): LaunchDestination {
  const program = basename(argv[0] ?? '');
  const isEngine = ENGINES.includes(program);
  if (isEngine && argv[1] === 'run') {
    const name = optionIn(argv, '--name') ?? '';
    return { kind: 'container', program, name: CONTAINER_NAME.test(name) ? name : null };
  }
  return isEngine || OTHER_REMOTE_PROGRAMS.includes(program) ? { kind: 'remote', program, isEngine } : { kind: 'host' };
}
