import type { Notice } from '../../schemas/model/notice.ts';

/** Something that gradline did or found, for the terminal. */
export type Happening =
  | { event: 'graduated' | 'refreshed' | 'requested' | 'restored'; path: string; record: string; message: string }
  | { event: 'committed'; commit: string; ref: string; ms: number; message: string }
  | { event: 'catalog'; path: string; message: string }
  /** `queuing` is a wait for another gradline process, which is routine where scripts run side by side. */
  | { event: 'waiting' | 'queuing'; message: string }
  | { event: 'warning'; message: string }
  | { event: 'progress'; label: string; done: number; total: number }
  | ({ event: 'notice' } & Notice)
  | { event: 'cleared'; path: string; code: Notice['code']; message: string };

export type Report = (happening: Happening) => void;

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
