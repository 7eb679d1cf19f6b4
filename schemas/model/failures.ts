/** What `work` gives, or undefined if it throws. For where any failure means only that there is nothing to be had. */
export function unlessThrown<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
