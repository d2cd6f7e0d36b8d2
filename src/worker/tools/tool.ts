import { z } from 'zod';
import type { CallAccess, PathFact } from '../../../protocol/confinement.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import type { ToolName } from '../../../protocol/tools.ts';
import type { Run } from '../engine/engine.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import { check } from '../wire/inputs.ts';

export type CallType = 'read_only' | 'serial_write';

/** `images` are `data:` URLs for the model. `coloured` is for people: each block's text with its colours, or `""`. */
export type RichOutput = { text: string; images?: string[]; coloured?: string[] };

/** A result, or the text of a call which a cancel cut short. */
export type ToolOutput = string | RichOutput | { cancelled: string };

/** What a call was allowed. A tool opens `real`, and never resolves a path again. */
export type CallGrant = { callId: string; access: CallAccess; paths: PathFact[]; policy(): ConfinementPolicy };

/** A call whose arguments are checked and have their defaults. */
export type SettledCall = {
  arguments: unknown;
  type: CallType;
  /** A rejection's message goes to the model. */
  run(run: Run, grant: CallGrant): Promise<ToolOutput>;
};

/** The catalogue says which of its arguments are paths, and by its kind whether a call needs approval. */
export type Tool = {
  name: string;
  description: string;
  /** As a JSON Schema. */
  parameters(): JsonObject;
  /** Throws for bad arguments. */
  settle(input: JsonObject): SettledCall;
};

function parametersOf(schema: z.ZodType): JsonObject {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      // Some providers refuse all but a few formats.
      delete jsonSchema.format;
    },
  });
  return parameters;
}

export function defineTool<Schema extends z.ZodType>(tool: {
  name: ToolName;
  description: string;
  schema: Schema;
  type: CallType | ((input: z.output<Schema>) => CallType);
  run(input: z.output<Schema>, run: Run, grant: CallGrant): Promise<ToolOutput>;
}): Tool {
  const { name, description, schema, type } = tool;
  let parameters: JsonObject | undefined;
  return {
    name,
    description,
    parameters: () => (parameters ??= parametersOf(schema)),
    settle(given) {
      // Models write null for an argument that they mean to leave out.
      const input = check(schema, Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)));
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
