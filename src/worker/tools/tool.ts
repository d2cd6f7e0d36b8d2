import type { z } from 'zod';
import type { Run } from '../engine/engine.ts';
import { check } from '../wire/inputs.ts';

export type CallType = 'read_only' | 'serial_write';
export type Security = 'trusted' | 'require_confirm';

/** A result's text, or that of a call which a cancel cut short. */
export type ToolOutput = string | { cancelled: string };

/** A call whose arguments are checked and have their defaults. */
export type SettledCall = {
  arguments: unknown;
  type: CallType;
  /** Asked again just before the call runs, since earlier calls can change where a path leads. */
  security(): Security;
  /** A rejection's message goes to the model. */
  run(run: Run): Promise<ToolOutput>;
};

export type Tool = {
  name: string;
  description: string;
  schema: z.ZodType;
  /** Throws for bad arguments. */
  settle(input: unknown): SettledCall;
};

export function defineTool<Schema extends z.ZodType>(tool: {
  name: string;
  description: string;
  schema: Schema;
  type: CallType | ((input: z.output<Schema>) => CallType);
  security: Security | ((input: z.output<Schema>) => Security);
  run(input: z.output<Schema>, run: Run): Promise<ToolOutput>;
}): Tool {
  const { name, description, schema, type, security } = tool;
  return {
    name,
    description,
    schema,
    settle(given) {
      const input = check(schema, given);
      return {
        arguments: input,
        type: typeof type === 'function' ? type(input) : type,
        security: () => (typeof security === 'function' ? security(input) : security),
        run: (run) => tool.run(input, run),
      };
    },
  };
}
