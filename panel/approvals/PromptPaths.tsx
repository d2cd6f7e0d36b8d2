import { For, type JSX, Show } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import type { PathFact } from '../../protocol/confinement.ts';
import { pathsNamedBy, toolNamed } from '../../protocol/tools.ts';
import { Revealed } from '../transcript/tools/Revealed.tsx';

/** Where a path would lead if none of it were a link. */
function literalPath(base: string, given: string): string {
  const parts: string[] = [];
  for (const part of (given.startsWith('/') ? given : `${base}/${given}`).split('/')) {
    if (part === '..') parts.pop();
    else if (part !== '' && part !== '.') parts.push(part);
  }
  return `/${parts.join('/')}`;
}

/** Without word from the worker, only an absolute path can be placed. */
function outsideByWords({ call, workspace }: Approval): PathFact[] {
  if (workspace === null) return [];
  return pathsNamedBy(call)
    .filter((given) => given.startsWith('/'))
    .map((given) => ({ given, real: literalPath('/', given), in_workspace: false, refusal: null }))
    .filter(({ real }) => !`${real}/`.startsWith(workspace.replace(/\/?$/, '/')));
}

/** Where a file tool's paths really lead. Of a command's, only those that a person would not expect. */
export function PromptPaths(props: { approval: Approval }): JSX.Element {
  const isFileTool = (): boolean => toolNamed(props.approval.call.name)?.paths !== undefined;
  const isLink = ({ given, real }: PathFact): boolean =>
    isFileTool() && literalPath(props.approval.workspace ?? '/', given) !== real;

  function paths(): PathFact[] {
    const known = props.approval.facts?.paths ?? outsideByWords(props.approval);
    return isFileTool() ? known : known.filter((path) => !path.in_workspace || path.refusal);
  }

  return (
    <>
      <For each={paths()}>
        {(path) => (
          <p class="approval-path small">
            <Show when={!path.in_workspace}>
              <span class="badge" data-tone="attention">
                Outside the workspace
              </span>{' '}
            </Show>
            <code class="tool-path">
              <Revealed text={path.real} />
            </code>
            <Show when={isLink(path)}>
              {' through a link, from '}
              <code class="tool-path">
                <Revealed text={path.given} />
              </code>
            </Show>
            <Show when={!path.refusal?.endsWith('outside the workspace') && path.refusal}>
              {(refusal) => (
                <span class="muted">
                  {' · Refused to confined calls: '}
                  <Revealed text={refusal()} />
                </span>
              )}
            </Show>
          </p>
        )}
      </For>
      <Show when={isFileTool() && !props.approval.facts}>
        <p class="muted small">This worker does not say where links lead, or what a file holds now.</p>
      </Show>
    </>
  );
}
