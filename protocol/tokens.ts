import { z } from 'zod';
import { SCOPES, type Scope } from './scopes.ts';

const LATEST_TIME = Date.UTC(9999, 0);

/** What a token, a device or a webhook is called. It appears in logs, so it hides nothing. */
export const labelSchema = z
  .string()
  .trim()
  .min(1)
  .max(64)
  .regex(/^[^\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]*$/u, 'must be one line of plain text');

const scopeSchema = z.enum(SCOPES);

/** Strict, because a misspelt `expiresAt` would make a token that lasts for ever. */
export const newTokenSchema = z.strictObject({
  name: labelSchema,
  scope: z.union([scopeSchema, z.array(scopeSchema).min(1).max(16)], `must be one or more of: ${SCOPES.join(', ')}`),
  /** Epoch ms. */
  expiresAt: z.int().min(0).max(LATEST_TIME).nullish(),
  /** Folders in which `send` may create sessions. */
  repositories: z
    .array(
      z
        .string()
        .max(4096)
        .regex(/^~?\/[^\0]*$/, 'must be an absolute path'),
    )
    .max(64)
    .optional(),
});
export type NewToken = z.infer<typeof newTokenSchema>;

/** Times are epoch ms. `createdBy` is a token's name, or `null` for the panel token. */
export type TokenView = {
  id: string;
  name: string;
  scope: Scope[];
  repositories: string[];
  createdAt: number;
  createdBy: string | null;
  expiresAt: number | null;
  lastUsedAt: number | null;
};

/** Where a phone finds the panel. `missing` says why there is no such address, or what it will not do for. */
export type PhoneAddress = { url: string | null; missing: string | null };

/** `url` holds the code, and `id` is that of the token which the code will become. */
export type Pairing = PhoneAddress & { id: string; code: string; expiresAt: number };
