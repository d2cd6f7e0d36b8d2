import { isObject } from '../../../protocol/json.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { formatToolText, parseToolText } from '../../../protocol/tool-text.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import type { Call, ToolResult } from '../../../protocol/worker-data.ts';
import type { Run } from '../engine/engine.ts';
import { cancelledResult, failedResult, skippedResult, textResult, unapprovedResult } from '../state/results.ts';
import type { SavedState } from '../state/snapshot.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import { type Examination, examineCall, type FactSources, hasOutgrown } from './facts.ts';
import type { CallGrant, SettledCall, Tool, ToolOutput } from './tool.ts';

/** How many calls of one response are put to a person, or read, at the same time. */
const WINDOW = 8;
/** Where a search, or the cap on a process's output, has left text out. */
const CUT = /(…|\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n)/;

/** How often a call is put to the hub while what it would touch keeps changing. */
const MAX_QUESTIONS = 3;

/** How long the examination of a command stands, if nothing has run since and the hub approved it at once. */
const FRESH_MS = 25;

type OpenQuestion = { examination: Examination; askedAt: number; callsBefore: number; verdict: Promise<CallVerdict> };
type Prepared = { query: Call; settled: SettledCall; question: OpenQuestion | null };

/** Checks, confirms and runs the calls of a response. */
export class Toolbox {
  readonly #tools: () => Tool[];
  readonly #sources: FactSources;
  #callsRun = 0;

  constructor(tools: () => Tool[], sources: FactSources) {
    this.#tools = tools;
    this.#sources = sources;
  }

  definitions(): SavedState['tools'] {
    return this.#tools().map(({ name, description, parameters }) => ({ name, description, parameters: parameters() }));
  }

  /** One result for every call, in order. Reads overlap; a write waits for all before it and holds up all after. */
  async runBatch(calls: Call[], run: Run): Promise<ToolResult[]> {
    const results: Promise<ToolResult>[] = [];
    for (let start = 0; start < calls.length; start += WINDOW) {
      const window = calls.slice(start, start + WINDOW);
      for (const call of window.map((each) => this.#prepare(each, run))) {
        if (!('settled' in call)) results.push(Promise.resolve(call));
        else if (call.settled.type === 'read_only') results.push(this.#execute(call, run));
        else {
          await Promise.all(results);
          results.push(Promise.resolve(await this.#execute(call, run)));
        }
      }
      await Promise.all(results);
    }
    return Promise.all(results);
  }

  /** Opens the call's confirmation, or gives its result when it cannot run. */
  #prepare(call: Call, run: Run): Prepared | ToolResult {
    if (run.signal.aborted) return skippedResult(call);
    const tool = this.#tools().find(({ name }) => name === call.name);
    if (!tool) {
      const names = this.#tools()
        .map(({ name }) => name)
        .join(', ');
      return failedResult(call, 'dispatch', `there is no such tool; use one of: ${names}`);
    }
    if (!isObject(call.arguments)) {
      const wrote = clipBytes(String(call.arguments), 300);
      return failedResult(call, 'argument_parse', `the arguments are not a JSON object: ${wrote}`);
    }
    try {
      const settled = tool.settle(call.arguments);
      const query = { ...call, arguments: settled.arguments, type: settled.type };
      return { query, settled, question: this.#ask(query, examineCall(query, this.#sources), run) };
    } catch (error) {
      return failedResult(call, 'argument_parse', errorMessage(error));
    }
  }

  /** Sets the call's `security`. `null` for a call that nobody need hear of. */
  #ask(query: Call, examination: Examination, run: Run): OpenQuestion | null {
    const { facts } = examination;
    query.security = facts.routine ? 'trusted' : 'require_confirm';
    if (facts.routine && !this.#sources.sandbox.isWatched(query.name)) return null;
    const verdict = run.confirm(query, undefined, facts);
    return { examination, askedAt: performance.now(), callsBefore: this.#callsRun, verdict };
  }

  #isFresh({ askedAt, callsBefore }: OpenQuestion): boolean {
    const isQuiet = callsBefore === this.#callsRun && this.#sources.processes.all.every(({ finished }) => finished);
    return isQuiet && performance.now() - askedAt < FRESH_MS;
  }

  /** Looks again just before the call runs, since earlier calls and running processes can change where a path leads. */
  async #authorise({ query, question: first }: Prepared, run: Run): Promise<CallGrant | ToolResult> {
    let question = first;
    for (let round = 0; round <= MAX_QUESTIONS; round += 1) {
      const answer = await question?.verdict;
      if (answer?.decision === 'cancelled') return unapprovedResult(query);
      if (answer?.decision === 'denied') {
        return failedResult(query, 'security_check', `the call was denied: ${answer.reason}`);
      }
      if (run.signal.aborted) return skippedResult(query);
      const isCommand = toolNamed(query.name)?.kind === 'command';
      const fresh = isCommand && answer?.isAtOnce && question && this.#isFresh(question) ? question.examination : null;
      const examination = fresh ?? examineCall(query, this.#sources);
      const { facts, policy, obstacle } = examination;
      const access = answer?.access ?? 'confined';
      // The sandbox holds whatever such a command's words have come to mean.
      const isContained = access === 'confined' && isCommand;
      const isCovered = question && (isContained || !hasOutgrown(query, question.examination.facts, facts));
      if (!isCovered && round === MAX_QUESTIONS) break;
      if (!isCovered) question = this.#ask(query, examination, run);
      if (!isCovered && question) continue;
      if (access === 'full' || !obstacle) return { callId: query.id, access, paths: facts.paths, policy };
      return failedResult(query, 'security_check', `the call was allowed only if confined, but ${obstacle}`);
    }
    return failedResult(query, 'security_check', 'its paths kept changing while it waited for approval');
  }

  async #execute(prepared: Prepared, run: Run): Promise<ToolResult> {
    const { query, settled } = prepared;
    try {
      const grant = await this.#authorise(prepared, run);
      if (!('access' in grant)) return grant;
      this.#callsRun += 1;
      const output = await settled.run(run, grant);
      const result = this.#resultOf(query, typeof output === 'string' ? { text: output } : output);
      if (toolNamed(query.name)?.kind !== 'command') return result;
      return { ...result, extras: { ...result.extras, access: grant.access } };
    } catch (error) {
      const message = this.#sources.secrets.redact(errorMessage(error));
      if (run.signal.aborted) return cancelledResult(query, `The run was cancelled during this call: ${message}`);
      return failedResult(query, 'invoke', message);
    }
  }

  #resultOf(query: Call, output: Exclude<ToolOutput, string>): ToolResult {
    if ('cancelled' in output) return cancelledResult(query, this.#withoutKeys(output.cancelled));
    const { images = [], coloured = [] } = output;
    const told = this.#withNews(output.text);
    const result = textResult(query, this.#withoutKeys(told));
    if (images.length > 0) result.images = images;
    // A colour code may stand in the middle of a key.
    const holdsKey = (text: string): boolean => this.#withoutKeysInBody(text) !== text;
    const isSafe = result.output.raw === told && !coloured.some((text) => holdsKey(Bun.stripANSI(text)));
    if (isSafe && coloured.some(Boolean)) result.extras = { coloured };
    return result;
  }

  #withoutKeysInBody(body: string): string {
    return body.split(CUT).map(this.#sources.secrets.redactExcerpt).join('');
  }

  #withNews(text: string): string {
    const news = this.#sources.sandbox.news.takeUntold(text).join(' ');
    if (!news) return text;
    const [first, ...others] = parseToolText(text) ?? [];
    if (!first) return `${text}\n\n${news}`;
    return formatToolText({ ...first, fields: { ...first.fields, meanwhile: news } }, ...others);
  }

  /** Removing a key changes the size of its block, so the text is laid out again. */
  #withoutKeys(text: string): string {
    const { redact } = this.#sources.secrets;
    const records = parseToolText(text);
    const cleaned = records?.map(({ fields, blocks }) => ({
      fields,
      blocks: blocks.map((block) => ({ ...block, body: this.#withoutKeysInBody(block.body) })),
    }));
    return redact(cleaned && !Bun.deepEquals(cleaned, records) ? formatToolText(...cleaned) : text);
  }
}
