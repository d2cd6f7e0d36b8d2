import { z } from 'zod';

const ID = /^[A-Za-z0-9_-]{1,128}$/;
const SUBAGENT_ID = /^subagent-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;

/** Names a session or a library file. Safe as a path segment and in a URL. */
export const idSchema = z.string().regex(ID, 'use 1 to 128 letters, digits, "_" or "-"');

export function isId(text: string): boolean {
  return ID.test(text);
}

/** The hub mints these for children; an ordinary session cannot take one. */
export function isSubagentId(text: string): boolean {
  return SUBAGENT_ID.test(text);
}
