/** The side of shell analysis that deny rules rest on: it looks everywhere, and says so when it cannot see. */

import { type Command, type CommandArgument, forEachChild, type SyntaxNode, type WordPart } from 'unbash';
import { parseScript } from '../../../system/parse-script.ts';
import { MAX_COMMAND_LENGTH } from './plain-commands.ts';
import { handoverAt, INTERPRETERS, isWrapper, programFamily, SHELLS, type Words } from './programs.ts';

/** Scripts within scripts, as in `sh -c "eval ..."`. */
const MAX_DEPTH = 8;
/** Places in one command where a wrapped command may start. */
const MAX_WRAPPED = 32;
/** Words and characters examined for one call, counting those that wrappers and nested scripts repeat. */
const BUDGET = 4 * MAX_COMMAND_LENGTH;
/** Bash runs a substitution inside an array subscript even when it was quoted, wherever it evaluates one. */
const SUBSCRIPT = /\[(?:[^[\]]*)(?:\$\(|`)/;
/** What may stand between a wrapper and its command, besides an option's value. */
const WRAPPER_SETTING = /^-|^\w+=|^[\d.]+[smhd]?$|^(run|exec|x|dlx)$/;

function isLiteral(part: WordPart): boolean {
  if (part.type === 'DoubleQuoted') return part.parts.every(isLiteral);
  return part.type === 'Literal' || part.type === 'SingleQuoted' || part.type === 'AnsiCQuoted';
}

function readWord(word: CommandArgument): string | null {
  return word.type === 'Word' && (word.parts ?? []).every(isLiteral) ? word.value : null;
}

/** What here-documents and here-strings feed to a command. */
function inputsOf({ redirects }: Command): string[] {
  return redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return redirect.body.text;
    return redirect.type === 'HereString' ? (redirect.target?.value ?? '') : [];
  });
}

/** What a command can be seen to write into a pipe. */
function outputOf(command: Command): string[] {
  const prints = /^(echo|printf)$/.test(command.name?.value ?? '');
  return [...inputsOf(command), ...(prints ? command.args.map(({ text }) => text) : [])];
}

/** What a command gets besides its literal words. */
type Given = {
  inputs: string[];
  /** Known only in part: words that hold an expansion, and what comes down a pipe. */
  fragments: string[];
};

/** Everything that a call can be seen to run. */
export class Survey {
  readonly commands: Words[] = [];
  /** What a wrapper's later arguments would be as commands: `ssh host rm` runs one, and `xargs grep rm` does not. */
  readonly possible: Words[] = [];
  /** Text that something may run as code: variables' values, and what interpreters and wrappers are given. */
  readonly texts: string[] = [];
  /** The files that redirections name. */
  readonly redirected: string[] = [];
  /** Set when something runs that cannot be seen from here. */
  blind = false;
  #budget = BUDGET;

  script(source: string, depth = 0): this {
    try {
      if (depth > MAX_DEPTH || source.length > MAX_COMMAND_LENGTH || source.includes('\0')) this.blind = true;
      else if (this.#spend(source.length)) this.#visit(parseScript(source), depth);
    } catch {
      this.blind = true;
    }
    return this;
  }

  command(words: Words, { inputs, fragments }: Given = { inputs: [], fragments: [] }, depth = 0): this {
    const starts = new Set([0]);
    // These add arguments that they read or find.
    const feeder = words.findIndex((word) => /^(xargs|parallel)$/.test(programFamily(word ?? '')));
    if (handoverAt(words) !== null || isWrapper(words) || INTERPRETERS.has(programFamily(words[0] ?? ''))) {
      this.texts.push(...inputs, ...fragments);
    }
    for (const start of starts) {
      if (!this.#spend(starts.size > MAX_WRAPPED ? Infinity : words.length - start)) break;
      const command = words.slice(start);
      if (feeder >= 0 && feeder < start) command.push(null);
      this.commands.push(command);
      this.#lookInside(command, inputs, depth);
      if (!isWrapper(command)) continue;
      for (const offset of this.#unwrap(command, depth)) starts.add(start + offset);
    }
    return this;
  }

  #spend(amount: number): boolean {
    this.#budget -= amount;
    this.blind ||= this.#budget < 0;
    return this.#budget >= 0;
  }

  #visit(root: SyntaxNode, depth: number): void {
    const nodes = [root];
    const writers = new Map<SyntaxNode | undefined, Command>();
    for (const node of nodes) {
      if (node.type === 'Script' && node.errors?.length) this.blind = true;
      // Reading a substitution's script parses its text again.
      if ('script' in node && !this.#spend(node.text.length)) return;
      if ('script' in node && !node.script) this.blind = true;
      if (node.type === 'Assignment') this.texts.push(node.text);
      if (node.type === 'Word' && SUBSCRIPT.test(node.value)) this.texts.push(node.value);
      if (node.type === 'Redirect' && node.target) this.redirected.push(node.target.value);
      if (node.type === 'Pipeline') {
        for (const [at, each] of node.commands.entries()) {
          if (each.type === 'Command') writers.set(node.commands[at + 1], each);
        }
      }
      if (node.type === 'Command' && node.name) {
        const writer = writers.get(node);
        const expanding = node.args.filter((word) => readWord(word) === null).map(({ text }) => text);
        const fragments = [...expanding, ...(writer ? outputOf(writer) : [])];
        this.command([node.name, ...node.args].map(readWord), { inputs: inputsOf(node), fragments }, depth);
      }
      forEachChild(node, (child) => void nodes.push(child));
    }
  }

  #lookInside(words: Words, inputs: string[], depth: number): void {
    const [program, ...rest] = words;
    const family = programFamily(program ?? '');
    const known = rest.filter((word) => word !== null);
    // `{}` is where find and xargs put a name that they come across.
    if (typeof program !== 'string' || program.includes('{}') || ['alias', 'hash', 'enable'].includes(family)) {
      this.blind = true;
    } else if (family === 'eval' || family === 'trap') {
      this.blind ||= known.length < rest.length;
      this.script(known.filter((word, at) => at > 0 || word !== '--').join(' '), depth + 1);
    } else if (SHELLS.has(family) || family === 'source' || family === '.') this.#shell(rest, inputs, depth);
    else if (INTERPRETERS.has(family)) this.texts.push(known.join(' '));
    else if (!isWrapper(words)) this.texts.push(words.slice(handoverAt(words) ?? words.length).join(' '));
  }

  /** A script file is a program like any other, but a script that arrives on a pipe is code that nobody has seen. */
  #shell(args: Words, inputs: string[], depth: number): void {
    const at = args.findIndex(
      (word, index) => !/^[-+]/.test(word ?? '') && !/^[-+]\w*[oO]$/.test(args[index - 1] ?? ''),
    );
    const operand = args[at];
    const has = (letter: string): boolean => args.some((word) => /^-\w+$/.test(word ?? '') && word?.includes(letter));
    this.texts.push(args.join(' '));
    if (typeof operand === 'string' && has('c')) this.script(operand, depth + 1);
    else if (typeof operand !== 'string' || has('s') || /^\/(dev|proc)\//.test(operand)) {
      this.blind = true;
      for (const input of inputs) this.script(input, depth + 1);
    }
  }

  /** Where the wrapped command may start. Which options take a value is not known, so there can be several places. */
  #unwrap(words: Words, depth: number): number[] {
    const isFind = /^(find|fd)$/.test(programFamily(words[0] ?? ''));
    if (words[0] === 'command' && /^-[vV]$/.test(words[1] ?? '')) return [];
    const starts: number[] = [];
    let found = isFind;
    for (const [at, word] of words.entries()) {
      const previous = words[at - 1] ?? '';
      if (at === 0) continue;
      if (isFind) {
        if (/^(-exec(dir)?|-ok(dir)?|-[xX]|--exec(-batch)?)$/.test(previous)) starts.push(at);
      } else if (word !== null && /[\s=]/.test(word)) {
        // One word may hold a whole command line, as for `su -c`, `watch` and `env -S`.
        if (previous === '-c' || previous === '-S') this.script(word, depth + 1);
        this.texts.push(word.replace(/^-\w/, ''));
      } else if (found) {
        if (word === null || !this.#spend(words.length - at)) continue;
        if (SHELLS.has(programFamily(word))) starts.push(at);
        else this.possible.push(words.slice(at));
      } else if (!WRAPPER_SETTING.test(word ?? '')) {
        starts.push(at);
        found = !previous.startsWith('-');
      }
    }
    return starts;
  }
}
