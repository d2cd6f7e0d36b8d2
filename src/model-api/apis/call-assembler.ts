import { asObject, asString, isObject, type JsonObject, parseJson } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { checkCallCount, settleCalls, type WrittenCall } from './calls.ts';

type Draft = WrittenCall & { index: number | undefined; signature?: unknown };

function isComplete({ text }: Draft): boolean {
  return text.trimEnd().endsWith('}') && parseJson(text) !== undefined;
}

/** Joins `tool_calls` deltas into calls, whether a provider numbers them, names them by ID, repeats or omits both. */
export class CallAssembler {
  readonly #drafts: Draft[] = [];
  readonly #tools: string[];
  #latest: Draft | undefined;

  /** `tools` names those on offer, which tells a whole name from the first piece of one. */
  constructor(tools: string[]) {
    this.#tools = tools;
  }

  add(delta: JsonObject): void {
    const id = asString(delta.id);
    const { name: givenName, arguments: given } = asObject(delta.function);
    const name = asString(givenName);
    const text = isObject(given) ? JSON.stringify(given) : asString(given);

    const index = typeof delta.index === 'number' ? delta.index : undefined;
    let draft = this.#find(index, id);
    if (draft && name !== '' && this.#tools.includes(draft.name)) {
      // A call without arguments is over when a name comes again under another ID.
      const next = draft.text === '' && draft.id !== '' && id !== '' && id !== draft.id;
      if (next || name !== draft.name) draft = undefined;
    }
    if (draft && name !== '' && isComplete(draft)) {
      // A name after finished arguments either restates the call, or starts one that shares its index or ID.
      const sameCall = name === draft.name && (id === draft.id || id === '');
      const numbered = id !== '' || index !== undefined;
      if (sameCall && numbered && (text === '' || text === draft.text)) return;
      draft = undefined;
    }
    if (!draft) {
      checkCallCount(this.#drafts.length + 1);
      draft = { index, id: '', name: '', text: '' };
      this.#drafts.push(draft);
    }
    if (id !== draft.id && (draft.text === '' || draft.id === '')) draft.id += id;
    if (name !== draft.name) draft.name += name;
    // Some gateways open a call with `{}` and then send its real arguments.
    draft.text = draft.text === '{}' && text.startsWith('{') ? text : draft.text + text;
    draft.signature ??= delta.extra_content;
    this.#latest = draft;
  }

  /** IDs are nonempty and distinct. `signatures` holds, by ID, what Gemini needs sent back with a call. */
  finish(): { calls: Call[]; signatures: JsonObject } {
    const drafts = this.#drafts
      .filter(({ id, name, text }) => id || name || text)
      .sort((a, b) => (a.index ?? 0) - (b.index ?? 0));
    const calls = settleCalls(drafts);
    const signatures = calls
      .map(({ id }, index) => [id, drafts[index]?.signature])
      .filter(([, signature]) => signature);
    return { calls, signatures: Object.fromEntries(signatures) };
  }

  #find(index: number | undefined, id: string): Draft | undefined {
    if (index === undefined) return id ? this.#drafts.findLast((draft) => draft.id === id) : this.#latest;
    const numbered = this.#drafts.filter((draft) => draft.index === index);
    return numbered.findLast((draft) => draft.id === id) ?? numbered.at(-1);
  }
}
