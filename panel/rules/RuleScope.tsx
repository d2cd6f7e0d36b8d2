import { type JSX, Show } from 'solid-js';
import type { NewRule } from '../../protocol/approvals.ts';
import { revealHidden } from '../../protocol/text.ts';
import './rules.css';

/** Which calls a rule covers, as the end of a sentence that starts with "Allow" or "Deny". */
export function RuleScope(props: { rule: Pick<NewRule, 'tool' | 'commandPrefix'> }): JSX.Element {
  const tool = (): JSX.Element => <code>{revealHidden(props.rule.tool)}</code>;
  return (
    <span class="rule-scope">
      <Show when={props.rule.commandPrefix} fallback={<>every {tool()} call, whatever its arguments</>}>
        {(prefix) => (
          <>
            <code>{revealHidden(prefix())}</code> with any further arguments, in {tool()}
          </>
        )}
      </Show>
    </span>
  );
}
