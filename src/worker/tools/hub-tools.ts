/** Tools that the hub carries out. It checks their arguments too, and its refusals go to the model as they are. */

import { z } from 'zod';
import { inputPartSchema } from '../../../protocol/content.ts';
import { asString, type JsonObject } from '../../../protocol/json.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import type { ToolName } from '../../../protocol/tools.ts';
import { waitForSubagents } from './subagent-wait.ts';
import { defineTool, type Tool } from './tool.ts';

/** Plain values become fields, and each list or object a block of JSON. */
function formatReply(reply: JsonObject): string {
  const entries = Object.entries(reply);
  const nested = entries.filter(([, value]) => typeof value === 'object' && value !== null);
  return formatToolText({
    fields: Object.fromEntries(entries.filter((entry) => !nested.includes(entry))),
    blocks: nested.map(([name, value]) => ({ name, body: JSON.stringify(value) })),
  });
}

function subagentTool(tool: {
  name: ToolName;
  route: string;
  type: 'read_only' | 'serial_write';
  description: string;
  shape: z.ZodRawShape;
}): Tool {
  return defineTool({
    ...tool,
    schema: z.strictObject(tool.shape),
    run: async (input, run) => formatReply(await run.callHub(tool.route, input)),
  });
}

export function hubTools(): Tool[] {
  const anyObject = z.looseObject({});
  return [
    defineTool({
      name: 'plan',
      description: 'Read or replace your plan, a Markdown checklist that the user sees live. Blank text clears it.',
      schema: z
        .strictObject({ operation: z.enum(['read', 'replace']), markdown: z.string().optional() })
        .refine(({ operation, markdown }) => (operation === 'replace') === (markdown !== undefined), {
          path: ['markdown'],
          error: 'is needed for replace, and not allowed for read',
        }),
      type: ({ operation }) => (operation === 'read' ? 'read_only' : 'serial_write'),
      async run(input, run) {
        const { revision, changed, markdown } = await run.callHub(`plan/${input.operation}`, input);
        if (input.operation === 'read') {
          return formatToolText({ fields: { revision }, blocks: [{ name: 'plan', body: asString(markdown) }] });
        }
        return formatToolText({ fields: { revision, status: changed ? 'plan updated' : 'plan unchanged' } });
      },
    }),
    subagentTool({
      name: 'subagent_fork',
      route: 'subagent/clean-fork',
      type: 'serial_write',
      description:
        'Start a subagent with your tools and workspace but none of this conversation. ' +
        'Send it a task once subagent_receive shows it connected.',
      shape: {},
    }),
    subagentTool({
      name: 'subagent_send',
      route: 'subagent/send',
      type: 'serial_write',
      description:
        'Give a subagent a self-contained message, or have it continue, compact or stop. ' +
        'It returns at once. Stop a subagent when you have its answer.',
      shape: {
        subagent_id: z.string(),
        operation: z.enum(['message', 'continue', 'compact', 'stop']),
        content: z
          .array(inputPartSchema.extend({ extras: anyObject.optional() }))
          .optional()
          .describe('For message: [{"type":"text","modality":"text","raw":"the task"}]'),
        options: anyObject.optional().describe('Such as {"model":{"reasoning_effort":"low"}}'),
      },
    }),
    defineTool({
      name: 'subagent_receive',
      type: 'read_only',
      description:
        "List your subagents, or show one's state, requests and conversation. " +
        'A task is done when its request is "finished". Do not poll: set wait_milliseconds.',
      schema: z.strictObject({
        subagent_id: z.string().optional(),
        wait_milliseconds: z
          .int()
          .min(0)
          .max(3_600_000)
          .optional()
          .describe(
            'First wait up to this long, until it has started or finished its task. Without an id, until any has.',
          ),
        cursor: z.int().min(0).optional(),
        limit: z.int().min(1).max(10).optional(),
        answer: z
          .strictObject({ source: anyObject, part: z.int().min(0).default(0), offset: z.int().min(0).default(0) })
          .optional()
          .describe("Pages through a shortened answer; source is its step's answer_source."),
      }),
      async run({ wait_milliseconds: ms, ...input }, run) {
        const timed_out = ms ? await waitForSubagents(run, input.subagent_id, ms) : undefined;
        return formatReply({ ...(await run.callHub('subagent/receive', input)), timed_out });
      },
    }),
  ];
}
