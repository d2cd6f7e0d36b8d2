import { createMemo, Index, type JSX, Match, Show, Switch } from 'solid-js';
import { asArray, asObject, asString } from '../../../protocol/json.ts';
import type { ReadResult } from '../../../protocol/read-events.ts';
import { parseToolText, type ToolBlock, type ToolRecord } from '../../../protocol/tool-text.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import { Markdown } from '../../markdown/Markdown.tsx';
import { useTranscript } from '../base/context.ts';
import { Diff } from './Diff.tsx';
import { Fields } from './Fields.tsx';
import { type FileChange, MAX_DIFFS } from './lay-out-arguments.ts';
import { Output } from './Output.tsx';

/** A result with more pieces than this, or with longer fields, is shown as its text. */
const MAX_PIECES = 200;
const MAX_FIELD_CHARS = 4000;

const LAUNCH_FIELDS = ['exit_code', 'signal', 'working_directory', 'hint', 'warning'];

/** The fields worth reading for tools that report many. The raw result has the rest. */
const MAIN_FIELDS: ReadonlyMap<string, string[]> = new Map([
  ['run_command', LAUNCH_FIELDS],
  ['spawn_process', ['session_id', ...LAUNCH_FIELDS]],
  ['poll_process', ['timed_out', 'session_id', 'state', 'exit_code', 'description', 'hint']],
  ['read_process', ['state', 'exit_code', 'hint']],
  ['read_text', ['total_lines', 'lines_read', 'reached_end']],
  ['str_replace_edit', ['status', 'match_line']],
]);

/** The model's copy of output is plain. `coloured` has each block's own, in order, where there is one. */
function withColours(records: ToolRecord[], coloured: unknown): ToolRecord[] {
  const bodies = asArray(coloured).values();
  const colour = (block: ToolBlock): ToolBlock => ({ ...block, body: asString(bodies.next().value) || block.body });
  return records.map(({ fields, blocks }) => ({ fields, blocks: blocks.map(colour) }));
}

function readRecords(text: string, coloured: unknown): ToolRecord[] | null {
  const records = parseToolText(text);
  const values = records?.flatMap((record) => Object.values(record.fields)) ?? [];
  const pieces = values.length + (records?.flatMap((record) => record.blocks).length ?? 0);
  return records && pieces <= MAX_PIECES ? withColours(records, coloured) : null;
}

function isSameEdit(a: FileChange, b: FileChange): boolean {
  return a.path === b.path && a.before === b.before && a.after === b.after;
}

function readDiffs(result: ReadResult): FileChange[] {
  return asArray(result.extras.diffs)
    .map(asObject)
    .map((diff) => ({ path: asString(diff.path), before: asString(diff.oldText), after: asString(diff.newText) }));
}

/** `edits` are on show already, which makes the tool's own before and after redundant. */
export function Result(props: { id: string; tool: string; result: ReadResult; edits: FileChange[] }): JSX.Element {
  const { isOpen, toggle } = useTranscript();
  const text = createMemo(() => props.result.text);
  const records = createMemo(() => (props.result.error ? null : readRecords(text(), props.result.extras.coloured)));
  const diffs = createMemo(() =>
    readDiffs(props.result).filter((diff) => !props.edits.some((edit) => isSameEdit(edit, diff))),
  );
  const isOfFiles = (): boolean => ['read', 'edit'].includes(toolNamed(props.tool)?.kind ?? '');
  const rawKey = (): string => `${props.id}.raw`;

  function fields(record: ToolRecord): [string, string][] {
    const main = MAIN_FIELDS.get(props.tool);
    const unfinished = record.fields.state !== undefined && record.fields.state !== 'exited';
    return Object.entries(record.fields)
      .filter(([name]) => !main || main.includes(name) || (unfinished && (name === 'state' || name === 'session_id')))
      .map(([name, value]) => [
        name.replaceAll('_', ' '),
        value.length > MAX_FIELD_CHARS ? '(see the raw result)' : value,
      ]);
  }

  function blocks(record: ToolRecord): ToolRecord['blocks'] {
    return record.blocks.filter(
      ({ name, body }) => body !== '' && !(props.edits.length > 0 && (name === 'before' || name === 'after')),
    );
  }

  return (
    <>
      <Index each={diffs().slice(0, MAX_DIFFS)}>
        {(diff) => <Diff path={diff().path} before={diff().before} after={diff().after} whole={false} />}
      </Index>
      <Show when={diffs().length > MAX_DIFFS}>
        <p class="small muted">{diffs().length - MAX_DIFFS} more changed files are not shown.</p>
      </Show>
      <Switch>
        <Match when={props.result.error}>
          {(error) => <Output label="Error" text={text() || error().message} truncated={props.result.truncated} />}
        </Match>
        <Match when={!isOpen(rawKey()) && records()}>
          {(all) => (
            <Index each={all()}>
              {(record) => (
                <>
                  <Index each={blocks(record())}>
                    {(block) => (
                      <Show
                        when={block().name === 'plan'}
                        fallback={
                          <Output
                            label={block().name.replaceAll('_', ' ')}
                            text={block().body}
                            truncated={block().truncated}
                            verbatim={isOfFiles()}
                          />
                        }
                      >
                        <Markdown text={block().body} />
                      </Show>
                    )}
                  </Index>
                  <Fields fields={fields(record())} />
                </>
              )}
            </Index>
          )}
        </Match>
        <Match when={text()}>
          <Output
            label="Result"
            text={text()}
            truncated={props.result.truncated}
            verbatim={isOfFiles() || isOpen(rawKey())}
          />
        </Match>
      </Switch>
      <Show when={records()}>
        <button type="button" class="text-button" data-resizes onClick={() => toggle(rawKey())}>
          {isOpen(rawKey()) ? 'Show formatted result' : 'Show raw result'}
        </button>
      </Show>
    </>
  );
}
