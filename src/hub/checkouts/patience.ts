/** Whether the work succeeded in that time. It goes on either way. */
export function endsWithin(limitMs: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (hasSucceeded: boolean): void => {
      clearTimeout(timer);
      resolve(hasSucceeded);
    };
    const timer = setTimeout(finish, Math.max(0, limitMs), false).unref();
    work.then(
      () => finish(true),
      () => finish(false),
    );
  });
}
