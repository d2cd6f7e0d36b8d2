import { z } from 'zod';
import { isObject } from '../../../protocol/json.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { formatToolText, parseToolText } from '../../../protocol/tool-text.ts';
import type { Call, ToolResult } from '../../../protocol/worker-data.ts';
import type { Run } from '../engine/engine.ts';
import type { Secrets } from '../settings/secrets.ts';
import { cancelledResult, failedResult, skippedResult, textResult, unapprovedResult } from '../state/results.ts';
import type { SavedState } from '../state/snapshot.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import type { SettledCall, Tool } from './tool.ts';

/** How many calls of one response are put to a person, or read, at the same time. */
const WINDOW = 8;
/** Where a search, or the cap on a process's output, has left text out. */
const CUT = /(…|\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n)/;

type Prepared = { query: Call; settled: SettledCall; verdict: Promise<CallVerdict> | null };

/** Checks, confirms and runs the calls of a response. */
export class Toolbox {
  readonly #tools: Tool[];
  readonly #secrets: Secrets;

  constructor(tools: Tool[], secrets: Secrets) {
    this.#tools = tools;
    this.#secrets = secrets;
  }

  definitions(): SavedState['tools'] {
    return this.#tools.map(({ name, description, schema }) => {
      const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
        io: 'input',
        override: ({ jsonSchema }) => {
          if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
        },
      });
      return { name, description, parameters };
    });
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
    const tool = this.#tools.find(({ name }) => name === call.name);
    if (!tool) {
      const names = this.#tools.map(({ name }) => name).join(', ');
      return failedResult(call, 'dispatch', `there is no such tool; use one of: ${names}`);
    }
    if (!isObject(call.arguments)) {
      const wrote = clipBytes(String(call.arguments), 300);
      return failedResult(call, 'argument_parse', `the arguments are not a JSON object: ${wrote}`);
    }
    try {
      // Models write null for an argument that they mean to leave out.
      const settled = tool.settle(Object.fromEntries(Object.entries(call.arguments).filter(([, v]) => v !== null)));
      const query = { ...call, arguments: settled.arguments, type: settled.type, security: settled.security() };
      return { query, settled, verdict: query.security === 'trusted' ? null : run.confirm(query) };
    } catch (error) {
      return failedResult(call, 'argument_parse', errorMessage(error));
    }
  }

  async #execute({ query, settled, verdict }: Prepared, run: Run): Promise<ToolResult> {
    try {
      if (!verdict && run.signal.aborted) return skippedResult(query);
      if (!verdict) query.security = settled.security();
      if (query.security !== 'trusted') {
        const answer = await (verdict ?? run.confirm(query));
        if (answer.decision === 'cancelled') return unapprovedResult(query);
        if (answer.decision === 'denied') {
          return failedResult(query, 'security_check', `the call was denied: ${answer.reason}`);
        }
      }
      if (run.signal.aborted) return skippedResult(query);
      const output = await settled.run(run);
      if (typeof output === 'string') return textResult(query, this.#withoutKeys(output));
      return cancelledResult(query, this.#withoutKeys(output.cancelled));
    } catch (error) {
      const message = this.#secrets.redact(errorMessage(error));
      if (run.signal.aborted) return cancelledResult(query, `The run was cancelled during this call: ${message}`);
      return failedResult(query, 'invoke', message);
    }
  }

  /** Removing a key changes the size of its block, so the text is laid out again. */
  #withoutKeys(text: string): string {
    const { redact, redactExcerpt } = this.#secrets;
    const records = parseToolText(text);
    const cleaned = records?.map(({ fields, blocks }) => ({
      fields,
      blocks: blocks.map((block) => ({ ...block, body: block.body.split(CUT).map(redactExcerpt).join('') })),
    }));
    return redact(cleaned && !Bun.deepEquals(cleaned, records) ? formatToolText(...cleaned) : text);
  }
}
