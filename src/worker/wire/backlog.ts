import type { Emitted, Numbered } from './events.ts';
import type { HeardGreeting } from './signals.ts';

/** Changes to the conversation, as JSON, and the events that report them. A kill leaves all of it or none. */
export type Commit = { changes: string[]; events: Emitted[] };

/** Where events wait for the hub: the journal, or memory when nothing may be written. */
export type EventBacklog = {
  /** Whether to wait long for a greeting, because sending ahead of it would put events out of order. */
  readonly expectsGreeting: boolean;
  /** What waits in memory. */
  readonly held: { count: number; bytes: number };
  add(commit: Commit): void;
  /** Chooses where a new socket starts. `null` stands for a hub that sent no greeting in time. */
  rewind(greeting: HeardGreeting | null): void;
  /** Whether `take` has an event to give. */
  hasNext(): boolean;
  take(): Numbered | undefined;
  /** How many events of each kind were shed since the last call. */
  takeShedCounts(): Record<string, number>;
};
