/** What `work` gives, or undefined if it throws. For where any failure means only that there is nothing to be had. */
export function unlessThrown<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Waits for all, so that none is still at work afterwards, and then throws the first failure. */
export async function allSettled(works: readonly Promise<unknown>[]): Promise<void> {
  const failure = (await Promise.allSettled(works)).find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

/** The `code` of a system or SQLite error. */
export function errorCode(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}
