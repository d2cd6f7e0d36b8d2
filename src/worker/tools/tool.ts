import type { z } from 'zod';
import type { CallAccess, PathFact } from '../../../protocol/confinement.ts';
import type { ToolName } from '../../../protocol/tools.ts';
import type { Run } from '../engine/engine.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import { check } from '../wire/inputs.ts';

export type CallType = 'read_only' | 'serial_write';

/** A result's text, or that of a call which a cancel cut short. */
export type ToolOutput = string | { cancelled: string };

/** What a call was allowed. A tool opens `real`, and never resolves a path again. */
export type CallGrant = { callId: string; access: CallAccess; paths: PathFact[]; policy: ConfinementPolicy };

/** A call whose arguments are checked and have their defaults. */
export type SettledCall = {
  arguments: unknown;
  type: CallType;
  /** A rejection's message goes to the model. */
  run(run: Run, grant: CallGrant): Promise<ToolOutput>;
};

/** The catalogue says which of its arguments are paths, and by its kind whether a call needs approval. */
export type Tool = {
  name: ToolName;
  description: string;
  schema: z.ZodType;
  /** Throws for bad arguments. */
  settle(input: unknown): SettledCall;
};

export function defineTool<Schema extends z.ZodType>(tool: {
  name: ToolName;
  description: string;
  schema: Schema;
  type: CallType | ((input: z.output<Schema>) => CallType);
  run(input: z.output<Schema>, run: Run, grant: CallGrant): Promise<ToolOutput>;
}): Tool {
  const { name, description, schema, type } = tool;
  return {
    name,
    description,
    schema,
    settle(given) {
      const input = check(schema, given);
      return {
        arguments: input,
        type: typeof type === 'function' ? type(input) : type,
        run: (run, grant) => tool.run(input, run, grant),
      };
    },
  };
}

export function grantedPath({ paths }: CallGrant, given: string): PathFact {
  const found = paths.find((path) => path.given === given);
  if (!found) throw new Error(`${given} was not checked`);
  return found;
}
