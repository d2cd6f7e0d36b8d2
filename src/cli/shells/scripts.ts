/** Each shell's script. Without a command's name, the words are those of `serve`. */
import { shellQuote } from '../../../protocol/shell-quoting.ts';
import type { Flag, Outline } from './outline.ts';

const namesOf = (commands: Outline[]): string[] => commands.map(({ name }) => name);

/** Where it offers nothing, bash offers files. It runs on the 3.2 that macOS has. */
function bash(commands: Outline[]): string {
  const values = commands.flatMap(({ name, flags }) =>
    flags.flatMap(({ names, value }) => {
      if (value === 'none') return [];
      const patterns = names.map((flag) => `${name},${flag}`).join('|');
      return `    ${patterns}) words='${typeof value === 'string' ? '' : value.join(' ')}' ;;`;
    }),
  );
  const rest = commands.map(({ name, flags, words }) => {
    const names = flags.flatMap((flag) => flag.names).join(' ');
    return `    ${name},*) words='${words.join(' ')}'; [[ $word != -* ]] || words='${names}' ;;`;
  });
  return `_simplex_hub() {
  local word=\${COMP_WORDS[COMP_CWORD]} before=\${COMP_WORDS[COMP_CWORD-1]} command=\${COMP_WORDS[1]} words=
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=\${COMP_WORDS[COMP_CWORD-2]}; fi
  if [[ $command == -* ]]; then command=serve; elif ((COMP_CWORD == 1)); then command=; fi
  case $command,$before in
    ,*) words='${namesOf(commands).join(' ')}' ;;
${[...values, ...rest].join('\n')}
  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _simplex_hub simplex-hub`;
}

function zshSpecs({ names, description, value }: Flag): string[] {
  const action = typeof value === 'string' ? { none: '', path: '_files', text: ' ' }[value] : `(${value.join(' ')})`;
  const about = `[${description.replace(/[[\]\\:]/g, '\\$&')}]`;
  return names.map((name) =>
    action ? `*${name}${name.startsWith('--') ? '=' : ''}${about}:value:${action}` : `*${name}${about}`,
  );
}

/** It works both as a file on `fpath` and sourced. */
function zsh(commands: Outline[]): string {
  const cases = commands.map(({ name, flags, words }) => {
    const specs = [...flags.flatMap(zshSpecs), words.length > 0 ? `1:word:(${words.join(' ')})` : '*:file:_files'];
    return `    ${name}) _arguments -S : ${specs.map(shellQuote).join(' \\\n      ')} ;;`;
  });
  return `#compdef simplex-hub
_simplex-hub() {
  local name=$words[2]
  local -a summaries=(${commands.map(({ name, summary }) => `\n    ${shellQuote(`${name}:${summary}`)}`).join('')}
  )
  if [[ $name == -* ]]; then
    name=serve
  elif ((CURRENT == 2)); then
    _describe command summaries
    return
  else
    shift words
    ((CURRENT--))
  fi
  case $name in
${cases.join('\n')}
  esac
}
if [[ $funcstack[1] == _simplex-hub ]]; then _simplex-hub "$@"; else compdef _simplex-hub simplex-hub; fi`;
}

const fishQuote = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

function fishFlag({ names, description, value }: Flag): string {
  const spellings = names.map((name) => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`));
  const takes =
    typeof value === 'string' ? { none: [], path: ['-rF'], text: ['-x'] }[value] : [`-xa '${value.join(' ')}'`];
  return [...spellings, ...takes, '-d', fishQuote(description)].join(' ');
}

function fish(commands: Outline[]): string {
  const lines = commands.flatMap(({ name, summary, flags, words }) => {
    const within = `complete -c simplex-hub -n '__simplex_hub_runs ${name}'`;
    return [
      `complete -c simplex-hub -n 'test (count (commandline -opc)) = 1' -fa ${name} -d ${fishQuote(summary)}`,
      ...(words.length > 0 ? [`${within} -fa '${words.join(' ')}'`] : []),
      ...flags.map((flag) => `${within} ${fishFlag(flag)}`),
    ];
  });
  return `function __simplex_hub_runs
  set -l name (commandline -opc)[2]
  contains -- "$name" ${namesOf(commands).join(' ')}; or set name serve
  test $name = $argv[1]
end
${lines.join('\n')}`;
}

export const SCRIPTS = { bash, zsh, fish };
