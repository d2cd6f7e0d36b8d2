import type {
  CreateElicitationRequest,
  CreateElicitationResponse,
  RequestPermissionOutcome,
  RequestPermissionRequest,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';

const MAX_HELD_CHARS = 64 * 1024 * 1024;

/** Hears what an agent does during one run. */
export type AgentListener = {
  update(update: SessionUpdate): void;
  /** The agent's model has failed, and what it says next is why. */
  failing(): void;
  permission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionOutcome>;
  /** Resolves with the reason for a denial, or `null`. */
  hook(call: ToolCallUpdate, withdrawn: AbortSignal): Promise<string | null>;
  elicit(request: CreateElicitationRequest, withdrawn: AbortSignal): Promise<CreateElicitationResponse>;
};

const BEGINS_WORK = ['agent_message_chunk', 'agent_thought_chunk', 'tool_call'];

/** Passes what an agent does to the run that is listening. Work that it takes up between runs is held for the next. */
export class ListenerRelay {
  readonly #onUnprompted: () => void;
  #listener: AgentListener | null = null;
  /** Until it has been prompted, an agent only greets, or replays a history that is already stored. */
  #wasPrompted = false;
  #held: ((listener: AgentListener | null) => void)[] = [];
  #heldChars = 0;

  constructor(onUnprompted: () => void) {
    this.#onUnprompted = onUnprompted;
  }

  get isHolding(): boolean {
    return this.#held.length > 0;
  }

  attach(listener: AgentListener): Disposable {
    this.#listener = listener;
    this.#wasPrompted = true;
    this.#release(listener);
    return { [Symbol.dispose]: () => (this.#listener = null) };
  }

  /** Throws when too much is held. */
  update(update: SessionUpdate): void {
    this.#listener?.update(update);
    if (this.#listener || !this.#wasPrompted || !(this.isHolding || BEGINS_WORK.includes(update.sessionUpdate))) return;
    this.#heldChars += JSON.stringify(update).length;
    if (this.#heldChars > MAX_HELD_CHARS) throw new Error('did over 64 MiB of work that no run was there to record');
    this.#hold((listener) => listener?.update(update));
  }

  failing(): void {
    if (this.isHolding) this.#hold((listener) => listener?.failing());
    else this.#listener?.failing();
  }

  /** Resolves with `undefined` if no run will hear it. */
  async ask<Answer>(put: (listener: AgentListener) => Promise<Answer>): Promise<Answer | undefined> {
    if (this.#listener) return put(this.#listener);
    if (!this.#wasPrompted) return undefined;
    return new Promise((resolve) => this.#hold((listener) => resolve(listener ? put(listener) : undefined)));
  }

  #hold(pass: (listener: AgentListener | null) => void): void {
    if (this.#held.push(pass) === 1) this.#onUnprompted();
  }

  #release(listener: AgentListener | null): void {
    const held = this.#held;
    this.#held = [];
    this.#heldChars = 0;
    for (const pass of held) pass(listener);
  }
}
