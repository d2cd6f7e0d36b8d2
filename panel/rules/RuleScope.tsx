import { type JSX, Match, Switch } from 'solid-js';
import type { NewRule, SuggestedRule } from '../../protocol/approvals.ts';
import { revealHidden } from '../../protocol/text.ts';
import { toolNamed } from '../../protocol/tools.ts';
import './rules.css';

type Covering = SuggestedRule & Partial<Pick<NewRule, 'effect' | 'pathPrefix'>>;

/** A path rule's tool stands for its kind. */
function activityOf({ tool, effect }: Covering): string {
  if (toolNamed(tool)?.kind === 'read') return effect === 'deny' ? 'reading and editing' : 'reading';
  return effect !== 'deny' && (tool === 'delete' || tool === 'move') ? `${tool} calls` : 'editing';
}

/** Which calls a rule covers, as the end of a sentence that starts with "Allow" or "Deny". */
export function RuleScope(props: { rule: Covering }): JSX.Element {
  const code = (text: string): JSX.Element => <code>{revealHidden(text)}</code>;
  return (
    <span class="rule-scope">
      <Switch fallback={<>every {code(props.rule.tool)} call</>}>
        <Match when={props.rule.commandPrefix}>
          {(prefix) => (
            <>
              {code(prefix())} with any further arguments, in {code(props.rule.tool)}
            </>
          )}
        </Match>
        <Match when={props.rule.pathPrefix}>
          {(path) => (
            <>
              {activityOf(props.rule)} at or under {code(path())}
              {!path().startsWith('/') && ' in the workspace'}
            </>
          )}
        </Match>
        <Match when={props.rule.host}>{(host) => <>connections to {code(host())}</>}</Match>
      </Switch>
    </span>
  );
}
