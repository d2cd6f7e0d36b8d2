import type { SessionNotification, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { ModelRetry } from '../../../protocol/extensions.ts';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import type { SlashCommand } from '../../../protocol/worker-data.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import { type Choice, MODE_CHOICE, type OfferedSettings, readChoices, safeModes } from './choices.ts';
import { readCommands } from './content.ts';
import type { ListenerRelay } from './relay.ts';

type SessionOptions = {
  profile: AgentProfile | undefined;
  relay: ListenerRelay;
  onOptions(): void;
  onFault(error: unknown): void;
};

/** A subagent's session is named after its parent's, and a hook knows only the last part. */
function foreignCallId(sessionId: string, { toolCallId }: { toolCallId: string }): string {
  return `${sessionId.split(':').at(-1)}/${toolCallId}`;
}

/** What an agent says about the one session that the worker holds with it. Its work goes on to the relay. */
export class AgentSession {
  id = '';
  commands: SlashCommand[] = [];
  /** `undefined` for an agent that does not say. */
  isWorking: boolean | undefined;
  /** What it last said of a turn's tokens, apart from any answer to a prompt. */
  usage: JsonObject | undefined;
  /** Set during a run. */
  onRetry: ((retry: ModelRetry & { isKeyRefused: boolean }) => void) | undefined;
  /** The names of the MCP servers that it was given. */
  servers: string[] = [];
  readonly #options: SessionOptions;
  readonly #subagentsAtWork = new Set<string>();
  #choices: Choice[] = [];
  #firstMode = '';

  constructor(options: SessionOptions) {
    this.#options = options;
  }

  get hasSubagentsAtWork(): boolean {
    return this.#subagentsAtWork.size > 0;
  }

  /** Its current mode may be none of those that are offered. */
  get choices(): Choice[] {
    const offered = (choice: Choice): string[] =>
      choice.name === MODE_CHOICE ? safeModes(choice, this.#options.profile, this.#firstMode) : choice.options;
    return this.#choices.map((choice) => ({ ...choice, options: offered(choice) }));
  }

  get mode(): string | undefined {
    return this.#choices.find(({ name }) => name === MODE_CHOICE)?.current;
  }

  /** A call that is asked about, in the common terms. It may be another session's. */
  callOf(sessionId: string, call: ToolCallUpdate): ToolCallUpdate {
    const toolCallId = sessionId === this.id ? call.toolCallId : foreignCallId(sessionId, call);
    return { ...(this.#options.profile?.readCall?.(call, this.servers) ?? call), toolCallId };
  }

  opened(sessionId: string, settings: OfferedSettings): void {
    this.id = sessionId;
    this.readSettings(settings);
    this.#firstMode = this.mode ?? '';
  }

  readSettings(settings: OfferedSettings): void {
    this.#choices = readChoices(settings, this.#options.profile, this.#choices);
  }

  setCurrent(name: string, current: string): void {
    this.#choices = this.#choices.map((choice) => (choice.name === name ? { ...choice, current } : choice));
  }

  noteActivity(message: JsonObject): void {
    const activity = this.#options.profile?.readActivity?.(message);
    const retry = this.#options.profile?.readRetry?.(message);
    if (retry) this.onRetry?.(retry);
    if (activity === 'working' && !this.isWorking) this.usage = undefined;
    this.usage = this.#options.profile?.readUsage?.(message) ?? this.usage;
    if (activity) this.isWorking = activity === 'working';
    if (activity === 'failed') this.#options.relay.failing();
  }

  hear({ sessionId, update: given }: SessionNotification): void {
    const update = this.#options.profile?.readUpdate ? this.#options.profile.readUpdate(given) : given;
    if (!update) return;
    // Commands may be announced just ahead of the answer that names the session.
    if (this.id === '' || sessionId === this.id) this.#hearOwn(update);
    else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      // Of another session, only the fate of a call that was asked about belongs in this one's record.
      const toolCallId = foreignCallId(sessionId, update);
      this.#pass({
        ...update,
        sessionUpdate: 'tool_call_update',
        toolCallId,
        _meta: { ...update._meta, isForeign: true },
      });
    }
  }

  #hearOwn(update: SessionUpdate): void {
    this.noteActivity(asObject(update));
    switch (update.sessionUpdate) {
      case 'available_commands_update':
        this.commands = readCommands(update.availableCommands);
        break;
      case 'config_option_update':
        this.readSettings(update);
        break;
      case 'current_mode_update':
        if (!this.#options.profile?.modes?.configId) this.setCurrent(MODE_CHOICE, update.currentModeId);
        break;
      case 'subagent_update':
        if (update.state?.state === 'idle') this.#subagentsAtWork.delete(update.sessionId);
        else if (update.state) this.#subagentsAtWork.add(update.sessionId);
        return;
      case 'tool_call':
      case 'tool_call_update':
        this.#pass({ ...update, ...this.#options.profile?.readCall?.(update, this.servers) } as SessionUpdate);
        return;
      default:
        this.#pass(update);
        return;
    }
    this.#options.onOptions();
  }

  #pass(update: SessionUpdate): void {
    try {
      this.#options.relay.update(update);
    } catch (error) {
      this.#options.onFault(error);
    }
  }
}
