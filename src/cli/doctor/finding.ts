/** `fail`: the hub, or its default worker, will not start. `warn`: one feature will not work. */
export type Finding = { check: string; detail: string } & ({ status: 'ok' } | { status: 'warn' | 'fail'; fix: string });

/** Makes the findings of one check. */
export function findingsFor(check: string): {
  ok(detail: string): Finding;
  warn(detail: string, fix: string): Finding;
  fail(detail: string, fix: string): Finding;
} {
  return {
    ok: (detail) => ({ check, status: 'ok', detail }),
    warn: (detail, fix) => ({ check, status: 'warn', detail, fix }),
    fail: (detail, fix) => ({ check, status: 'fail', detail, fix }),
  };
}
