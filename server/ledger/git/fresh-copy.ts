import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import type { Problem } from '../../../schemas/model/problem.ts';
import { install, withDraftStore } from '../store/sqlite/draft.ts';
import { ifDamaged, withStore } from '../store/sqlite/sqlite-store.ts';
import type { Head, Snapshot } from '../store/store.ts';
import { notFollowed, unverified } from './faults.ts';
import type { Log, LogEntry } from './log.ts';
import { eventsOnlyIn, setAside } from './set-aside.ts';
import { take } from './take.ts';

export interface CopyParts {
  log: Log;
  ledgerPath: string;
  workspace: string;
}

/** A new copy of a log beside a clone's ledger, and how the two stand to each other. */
export interface FreshCopy {
  path: string;
  head: Head;
  /** Why it holds only a part of the log, or none. */
  fault: Problem | undefined;
  /** Undefined if the clone has no ledger that can be read. */
  ownHead: Head | undefined;
  onlyHere: LedgerEvent[];
  onlyThere: LedgerEvent[];
  /** Puts it in the place of the clone's ledger, and returns where the events that this loses are kept. */
  install(): Promise<string | null>;
}

export const readAt = <T>(path: string, work: (snapshot: Snapshot) => Promise<T>): Promise<T> =>
  withStore(path, (store) => store.read(work));

/** Builds a copy from the last start among these entries, and throws it away after `use` unless that installs it. */
export function withFreshCopy<T>(
  { log, ledgerPath, workspace }: CopyParts,
  { entries, at, ownPath = ledgerPath }: { entries: readonly LogEntry[]; at: string; ownPath?: string },
  use: (copy: FreshCopy) => Promise<T>,
): Promise<T> {
  const start = entries.findLastIndex(({ isStart }) => isStart);
  const stateDir = dirname(ledgerPath);
  return withDraftStore(
    stateDir,
    async (store) =>
      start < 0
        ? unverified(log, entries[0]?.commit ?? '', 'no ledger begins there')
        : take(store, { log, entries: entries.slice(start), at }),
    async (draft, fault) => {
      const head = await readAt(draft, (theirs) => theirs.head());
      const compare = (ours: Snapshot): Promise<Pick<FreshCopy, 'ownHead' | 'onlyHere' | 'onlyThere'>> =>
        readAt(draft, async (theirs) => ({
          ownHead: await ours.head(),
          onlyHere: await eventsOnlyIn(ours, theirs),
          onlyThere: await eventsOnlyIn(theirs, ours),
        }));
      const compared = existsSync(ownPath) ? await readAt(ownPath, compare).catch(ifDamaged) : undefined;
      const { ownHead, onlyHere = [], onlyThere = [] } = compared ?? {};
      const foreign =
        head.workspace === workspace ? undefined : notFollowed(log, 'holds the ledger of another workspace');
      return use({
        path: draft,
        head,
        fault: fault ?? foreign,
        ownHead,
        onlyHere,
        onlyThere,
        async install() {
          const keptAt = setAside(stateDir, onlyHere);
          await install(draft, ledgerPath);
          return keptAt;
        },
      });
    },
  );
}
