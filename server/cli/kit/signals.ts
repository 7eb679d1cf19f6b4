import { stopSignals } from '../../../watcher/system/processes.ts';
/** Resolves when the process is asked to stop. */
export function untilStopped(): Promise<void> {
  // A terminal's Ctrl-C can arrive twice, once more through npm, so only a later signal means "now".
  let firstSignalAt: number | undefined;
  return new Promise<void>((done) => {
    for (const signal of stopSignals) {
      process.on(signal, () => {
        firstSignalAt ??= Date.now();
        if (Date.now() - firstSignalAt > 500) process.exit(130);
        done();
      });
    }
  });
}
