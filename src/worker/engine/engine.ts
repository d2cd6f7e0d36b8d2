/** The seam between the worker's protocol side and whatever produces answers. */
import type { CallFacts, PolicySignal } from '../../../protocol/confinement.ts';
import type { InputPart, RunOperation, RunOptions } from '../../../protocol/content.ts';
import type { BudgetSignal, ModelDelta } from '../../../protocol/extensions.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import type { QuestionOutcome, UserQuestion } from '../../../protocol/questions.ts';
import type {
  Call,
  Execution,
  OptionCategory,
  Outcome,
  SlashCommand,
  WorkerStatus,
} from '../../../protocol/worker-data.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { WorkerConversation } from '../state/conversation.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import type { Emit } from '../wire/events.ts';

export type EngineHost = {
  settings: WorkerSettings;
  conversation: WorkerConversation;
  emit: Emit;
  /** Shows text as it is generated. */
  stream(delta: ModelDelta): void;
  /** Shows what a call prints, as it came, until its result, or the end of a process that it leaves running. */
  showOutput(callId: string, text: string, how?: 'append' | 'replace'): void;
  /** Tells the hub that `modelOptions` or `commands` changed by themselves. */
  optionsChanged(): void;
  /** The same for `status`. */
  statusChanged(): void;
  /** Aborts when the worker begins to stop. */
  stopping: AbortSignal;
};

export type AskOptions = { callId?: string; signal?: AbortSignal };

/** One admitted request. A message is already in the conversation when the engine gets it. */
export type Run = {
  operation: RunOperation;
  execution: Execution;
  /** Aborts on cancel and on shutdown. */
  signal: AbortSignal;
  /** For an engine that advertises `agent-confinement`. */
  isConfined: boolean;
  /** Whether a message waits for the model's next request. */
  readonly isSteered: boolean;
  /** Adds the messages that wait to the conversation, which must have no open call. */
  takeSteers(): void;
  /** Applies the confirmation mode, asking the hub where needed. Never rejects. `withdrawn` takes the question back. */
  confirm(call: Call, withdrawn?: AbortSignal, facts?: CallFacts): Promise<CallVerdict>;
  /** The same for a question that neither the run's end nor its cancel takes back. */
  confirmApart(call: Call, withdrawn: AbortSignal, facts: CallFacts): Promise<CallVerdict>;
  /**
   * Puts questions to a person, whatever the mode. It rejects only questions that break their schema. `callId` names
   * the call that asks, if there is one, and `signal` takes the questions back.
   */
  ask(questions: UserQuestion[], options?: AskOptions): Promise<QuestionOutcome>;
  /** Calls a tool route of the hub, such as `plan/replace`. */
  callHub(route: string, input: JsonObject): Promise<JsonObject>;
};

export type RunResult = Omit<Outcome, 'durable'>;
export type ModelChoices = NonNullable<RunOptions['model']>;

export type Engine = {
  /** Beyond those that the worker itself provides. Without `context-compact`, no compact is admitted. */
  capabilities: string[];
  /** What must not be shown of a call's output. */
  secrets: Pick<Secrets, 'redactExcerpt'>;
  /** Comes before the worker connects. A rejection ends the worker. */
  start?(): Promise<void>;
  status(): Pick<WorkerStatus, 'auto_compact' | 'memory_retention' | 'sandbox' | 'ungated' | 'mcp_down' | 'unprompted'>;
  /** For an engine that advertises `call-policy`. */
  setPolicy?(policy: PolicySignal): void;
  /** For an engine that advertises `budget`. */
  setBudget?(budget: BudgetSignal): void;
  /** What the engine would lose if the worker stopped now, or `null`. */
  keepAwake(): string | null;
  modelOptions(): OptionCategory;
  /** What a message may start with, after a slash. The engine itself expands such a message. */
  commands?(): SlashCommand[];
  /** A message as it enters the conversation, with any of its `commands` written out. It never throws. */
  expand?(content: InputPart[]): InputPart[];
  /** Gets only values that `modelOptions` lists as available. */
  choose(choices: ModelChoices): void;
  /** Records what happens through the conversation. A failure is a result. */
  run(run: Run): Promise<RunResult>;
  /** Ends every process that the engine started. It may be called during a run, which is then already aborted. */
  close(): Promise<void>;
};
