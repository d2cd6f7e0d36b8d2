import { z } from 'zod';
import { osString } from '../../../protocol/field-schemas.ts';
import { TERMINAL_LIMITS, type TerminalControl } from '../../../protocol/terminal.ts';
import { byteLength } from '../../../protocol/text.ts';

const { cells, nameLength, commandBytes, commandWords } = TERMINAL_LIMITS;

const extent = z.int().min(1).max(cells);

export const sizeSchema = z.object({ cols: extent.default(80), rows: extent.default(24) });

export const controlSchema: z.ZodType<TerminalControl> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('resize'), cols: extent, rows: extent }),
  z.object({ type: z.literal('ack'), bytes: z.int().min(0) }),
  z.object({ type: z.literal('escape') }),
]);

export const newTerminalSchema = sizeSchema.extend({
  name: z
    .string()
    .max(nameLength)
    .regex(/[^\s\p{Default_Ignorable_Code_Point}]/u, 'must not be blank')
    .regex(/^\P{Cc}*$/u, 'must not hold a control character')
    .optional(),
  command: z
    .union([osString, z.array(osString).max(commandWords)])
    .refine((command) => [command].flat()[0]?.trim(), 'must name a program')
    .refine((command) => byteLength([command].flat().join(' ')) <= commandBytes, `must fit in ${commandBytes} bytes`)
    .optional(),
});
export type NewTerminal = z.infer<typeof newTerminalSchema>;
