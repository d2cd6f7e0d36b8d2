import { type JSX, Show } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { asObject, asString } from '../../protocol/json.ts';
import { toolNamed } from '../../protocol/tools.ts';
import { type AskedConnection, connectionOf } from '../../protocol/transcript/confined.ts';
import type { Call } from '../../protocol/worker-data.ts';
import { CallPreview } from '../transcript/tools/CallPreview.tsx';
import { Revealed } from '../transcript/tools/Revealed.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { asSentence } from '../ui/words.ts';
import { PromptPaths } from './PromptPaths.tsx';

/** The call less the arguments that the prompt shows in its own way. */
function without(call: Call, shown: string[]): Call {
  const rest = Object.entries(asObject(call.arguments)).filter(([name]) => !shown.includes(name));
  return { ...call, arguments: Object.fromEntries(rest) };
}

function ConnectionBody(props: { call: Call; connection: AskedConnection }): JSX.Element {
  return (
    <>
      <p class="approval-path">
        This command is waiting to connect to{' '}
        <strong>
          <code class="tool-path">
            <Revealed text={props.connection.destination} />
          </code>
        </strong>
      </p>
      <Show when={props.connection.privateAddress}>
        <NoticeBox tone="attention">
          That is a private address (<Revealed text={props.connection.privateAddress} />
          ), on the worker’s machine or its local network.
        </NoticeBox>
      </Show>
      <CallPreview call={without(props.call, ['host', 'port', 'private_address'])} />
    </>
  );
}

function CallBody(props: { approval: Approval }): JSX.Element {
  const call = (): Call => props.approval.call;
  const isCommand = (): boolean => toolNamed(call().name)?.kind === 'command';
  const wayOut = (): string => (isCommand() ? asString(asObject(call().arguments).full_access) : '');
  const replacesUnseen = (): boolean =>
    call().name === 'write_file' && props.approval.facts !== null && props.approval.facts.before === undefined;
  return (
    <>
      {/* What matters most comes first, since the rest may need scrolling: a command itself, but a file's place. */}
      <Show when={!isCommand()}>
        <PromptPaths approval={props.approval} />
      </Show>
      <Show when={replacesUnseen()}>
        <NoticeBox tone="attention">This replaces a file that cannot be shown: large, private or not text.</NoticeBox>
      </Show>
      <CallPreview call={wayOut() ? without(call(), ['full_access']) : call()} facts={props.approval.facts} />
      <Show
        when={wayOut()}
        fallback={
          <Show when={props.approval.whyAsked}>
            {(why) => (
              <p class="muted small">
                <Revealed text={asSentence(why())} />
              </p>
            )}
          </Show>
        }
      >
        <NoticeBox tone="attention">
          The agent asks to leave the sandbox: “<Revealed text={wayOut()} />”
        </NoticeBox>
      </Show>
      <Show when={isCommand()}>
        <PromptPaths approval={props.approval} />
      </Show>
    </>
  );
}

/** Exactly what is asked for, with what the worker knows about it. */
export function PromptBody(props: { approval: Approval }): JSX.Element {
  return (
    <div class="approval-facts">
      <Show when={connectionOf(props.approval.call)} fallback={<CallBody approval={props.approval} />}>
        {(connection) => <ConnectionBody call={props.approval.call} connection={connection()} />}
      </Show>
    </div>
  );
}
