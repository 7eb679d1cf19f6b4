import type { Report } from '../sync/ports.ts';

/** An API call waits behind one slice at each of its three or four turns. */
const sliceMs = 3;

/** Await the result now and then in a long loop: it gives way to saves and API calls every few milliseconds. */
export function slicer(): () => Promise<void> | undefined {
  let deadline = performance.now() + sliceMs;
  return () => {
    if (performance.now() < deadline) return undefined;
    return new Promise<void>((resolve) =>
      setImmediate(() => {
        deadline = performance.now() + sliceMs;
        resolve();
      }),
    );
  };
}

const progressEveryMs = 250;

/** Makes the function that reports how far a pass has come. One that is soon over reports nothing. */
export function progress(report: Report, label: string, total: number): (done: number) => void {
  let dueAt = Date.now() + 2 * progressEveryMs;
  let isShown = false;
  return (done) => {
    if (done < total ? Date.now() < dueAt : !isShown) return;
    dueAt = Date.now() + progressEveryMs;
    isShown = true;
    report({ event: 'progress', label, done, total });
  };
}

/** Remembers a look at the disk until the event loop turns, so that requests which arrive together share it. */
export function oncePerTurn<T>(look: () => T): () => T {
  let seen: { value: T } | undefined;
  return () => {
    if (!seen) {
      seen = { value: look() };
      setImmediate(() => {
        seen = undefined;
      });
    }
    return seen.value;
  };
}
