/** What a command's options make it do. It matters only where a command that a rule covers cannot be confined. */
import { handoverAt, INTERPRETERS, isWrapper, nameSet, programFamily, SHELLS } from './programs.ts';

/** `letters` and `names` write a file, run a program, follow links, or read the names of files from elsewhere. */
type Risks = { letters: string; names: string };

/** Programs that only read, unless given one of these. */
const READERS = new Map<string, Risks>(
  Object.entries({
    ...Object.fromEntries(
      'cat head tail echo printf pwd uname whoami which stat df cut tr sleep basename dirname realpath test true'
        .split(' ')
        .map((name) => [name, { letters: '', names: '' }]),
    ),
    ls: { letters: 'L', names: 'dereference' },
    wc: { letters: '', names: 'files0-from' },
    du: { letters: 'L', names: 'files0-from dereference' },
    grep: { letters: 'RS', names: 'dereference-recursive' },
    rg: { letters: 'Lz', names: 'pre follow search-zip hostname-bin' },
    diff: { letters: 'rl', names: 'recursive paginate' },
    file: { letters: 'Cfz', names: 'compile files-from uncompress' },
    tree: { letters: 'oRl', names: '' },
    date: { letters: 's', names: 'set' },
  }),
);

const GIT_RISKS: Risks = {
  letters: 'O',
  names: 'output open-files-in-pager ext-diff textconv no-index untracked no-exclude-standard show-signature help',
};
const GIT_READERS = nameSet('status diff log show grep blame ls-files rev-parse shortlog describe');
const GIT_SEARCHES = nameSet('diff log show grep');

/** What such options are usually called, for programs that are not known here. */
const RISKY_NAME =
  /^(out|exec|eval|write|config|command|require|import|load|plugin|pre$|in-?place|delete|global|prefix|rsh)|(output|exec|shell|pager|editor|-pack|command|cmd|program)$/;
const RISKY_LETTER = /^-([oOceCg]([^a-z]|$)|[a-zA-Z]{1,2}[oO]$|[oO])/;
/** Their scripts are ordinary arguments, and can write and run anything. */
const SCRIPTED = nameSet('sed awk gawk mawk nawk ed ex eval');

const longName = (word: string): string => /^--?([^=]*)/.exec(word)?.[1] ?? '';

/** Most programs take any unique start of a long option for the whole. */
function hasRisk(args: string[], { letters, names }: Risks): boolean {
  return args.some((word) => {
    if (!word.startsWith('--')) return word.startsWith('-') && [...letters].some((letter) => word.includes(letter));
    const given = longName(word);
    return given !== '' && names.split(' ').some((name) => name.startsWith(given));
  });
}

export function onlyReads([program = '', subcommand = '']: string[]): boolean {
  return program === 'git' ? GIT_READERS.has(subcommand) : READERS.has(program);
}

/** Whether it prints what is in files that it does not name. */
export function searchesFolders([program = '', ...args]: string[]): boolean {
  const family = programFamily(program);
  if (family === 'git') return GIT_SEARCHES.has(args[0] ?? '') || hasRisk(args, { letters: 'v', names: 'verbose' });
  if (/^[ef]?grep$/.test(family)) return hasRisk(args, { letters: 'rRd', names: 'recursive directories deref' });
  return ['rg', 'ag', 'ack', 'diff'].includes(family);
}

/** `vouched` is the number of words that the rule itself spells out. */
export function writesOrRuns(words: string[], vouched: number): boolean {
  const [program = '', ...args] = words;
  const family = programFamily(program);
  const known = family === 'git' && GIT_READERS.has(args[0] ?? '') ? GIT_RISKS : READERS.get(family);
  if (known) return hasRisk(args, known);
  // After a change of directory, no later word means what it seems to.
  if (SCRIPTED.has(family) || /^(cd|pushd|popd)$/.test(family)) return true;

  // What a shell, an interpreter or a wrapper runs must be part of the rule.
  const takesProgram = isWrapper(words) || SHELLS.has(family) || INTERPRETERS.has(family);
  const programAt = handoverAt(words) ?? (takesProgram ? 1 : null);
  if (programAt !== null && (vouched <= programAt || words[vouched - 1]?.startsWith('-'))) return true;
  const setsVariable = (word: string): boolean => /^(make|just|env)$/.test(family) && /^\w+[:+?!]*=/.test(word);
  return args.some((word) => setsVariable(word) || RISKY_LETTER.test(word) || RISKY_NAME.test(longName(word)));
}
