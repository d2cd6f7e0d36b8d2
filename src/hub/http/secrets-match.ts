import { createHash, timingSafeEqual } from 'node:crypto';

/** Looking a secret up by its digest takes no longer for a guess that is nearly right. */
export function digestOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

export function secretsMatch(given: unknown, expected: string): boolean {
  return typeof given === 'string' && timingSafeEqual(Buffer.from(digestOf(given)), Buffer.from(digestOf(expected)));
}
