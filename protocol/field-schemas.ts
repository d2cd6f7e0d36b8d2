import { z } from 'zod';

/** The most that a timer, and the C++ worker, can take. */
export const MAX_INT = 2147483647;
export const wholeNumber = z.int().min(0).max(MAX_INT);
export const positiveNumber = z.int().min(1).max(MAX_INT);

/** A string that the operating system can take. */
export const osString = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character');
