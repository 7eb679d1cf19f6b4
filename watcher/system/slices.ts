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
