import { ledgerOps } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord, ownKeys } from '../../schemas/model/record.ts';
import { readableDocument } from '../formats/formats.ts';
import { isEvicted } from '../tree/conflict-copies.ts';
import { writeFile } from './apply.ts';
import { guardFiles, placesOf } from './guard-files.ts';
import * as explain from './plan/explain.ts';
import { holderOf } from './plan/identify.ts';
import type { Round } from './round.ts';
import { Shelves } from './shelves.ts';

interface Absent {
  record: LedgerRecord;
  path: string;
}

function settle({ state }: Round, record: LedgerRecord, missingAt?: string): void {
  state.bindings.stopSeeking(record.id);
  state.mirror.caughtUp(record);
  const fault = missingAt === undefined ? undefined : explain.missingFile(record);
  state.notices.set('missing', record.id, fault, { path: missingAt });
}

/** Those of the records that should have a file here and have none. */
function findAbsent(round: Round, ids: readonly string[]): Absent[] {
  const { mirror, bindings, files } = round.state;
  return ids.flatMap((id) => {
    const record = mirror.record(id);
    const path = bindings.of(id)?.path ?? record?.path;
    const holder = record && !isReleased(record) && holderOf(record, round.view);
    // A copy that the record has just passed to still takes itself for a copy.
    if (holder && round.state.notices.get('file', holder)?.code === 'duplicate_id') {
      files.update(holder, { isPending: 1 });
      round.comeBackSoon(round.options.settleMs);
    }
    if (!record) {
      bindings.stopSeeking(id);
      round.state.notices.set('missing', id, undefined);
    } else if (holder) bindings.stopSeeking(id);
    else if (record.archived || !path) settle(round, record);
    // A file that is still to be planned may turn out to be the record's, without a stamp.
    else if (!placesOf(id, round).some((place) => files.present(place)?.isPending)) return [{ record, path }];
    else bindings.seek(id);
    return [];
  });
}

/** Puts a deleted file back as the guard last saw it, or else as Git has it. */
async function restore(round: Round, { record, path }: Absent): Promise<boolean> {
  const { state, parts } = round;
  const content = state.bindings.contentOf(record.id) ?? (await parts.witness.stored(path))[0];
  const document = readableDocument(path, content);
  if (!content || !document || (document.reading.stamp.id ?? record.id) !== record.id) return false;
  const { message } = explain.restoredFile(record);
  const key = `delete ${encodeURIComponent(record.id).slice(-100)} ${state.files.row(path)?.goneAt ?? parts.clock.now()}`;
  round.tell([
    { command: { kind: 'refuse', id: record.id, op: ledgerOps.delete, typed: { path }, reason: message }, key },
  ]);
  await round.send();
  if (writeFile(round, path, undefined, () => content).is !== 'done') {
    round.comeBackSoon();
    return true;
  }
  // First up to date, then the notice, which a new revision would sweep away.
  await guardFiles(round, [path]);
  const fresh = round.observer.look(path);
  const current = fresh?.document;
  if (
    current &&
    writeFile(round, path, fresh.bytes, () => current.patched(new Map([[ownKeys.notice, message]]))).is === 'done'
  ) {
    state.addDeed(path, `Refuse the deletion of ${path}`);
    await guardFiles(round, [path]);
  }
  round.written.add(path);
  round.counts.rejected++;
  parts.report({ event: 'restored', path, record: record.id, message: record.id });
  return true;
}

/**
 * Deals with records that have no file. One is restored only if somebody deleted it behind Git's back: HEAD and the
 * index still hold it, Git is idle, and its stamp is nowhere else. Otherwise nothing is resurrected.
 */
export async function guardMissing(
  round: Round,
  ids: Iterable<string>,
  mayRestore: () => Promise<boolean>,
): Promise<void> {
  const { files } = round.state;
  let absent = findAbsent(round, [...new Set(ids)]);
  // A folder is deleted one file at a time, so the last to go sets the clock for all.
  const lastLoss = absent.length > 0 ? files.gone().reduce((last, { goneAt }) => Math.max(last, goneAt ?? 0), 0) : 0;
  for (const { record } of absent) round.state.bindings.seek(record.id);
  if (absent.length === 0 || !round.hasSettled(lastLoss) || !(await round.isGitIdle())) return;
  try {
    const tracked = await round.parts.witness.tracked(absent.map(({ path }) => path));
    if (absent.some(({ path, record }) => files.row(path) || tracked.has(path) || round.view.commanded === record.id)) {
      await round.observer.scan([''], { deep: true });
      await guardFiles(round, files.pending());
      absent = findAbsent(
        round,
        absent.map(({ record }) => record.id),
      );
    }
    if (!(await mayRestore())) return;
    // An unstamped file that has yet to settle may be one of these, known by its key.
    if (
      absent.some(({ record }) => record.key) &&
      files.pending().some((path) => !round.hasSettled(files.present(path)?.changedAt ?? 0))
    )
      return;
    const shelves = new Shelves(round);
    for (const one of absent) {
      if (await shelves.archive(one.record, one.path)) {
        settle(round, round.state.mirror.record(one.record.id) ?? one.record);
        continue;
      }
      const isDeleted =
        tracked.has(one.path) && !round.parts.tree.stat(one.path) && !isEvicted(round.parts.tree, one.path);
      if (isDeleted && !(await round.isGitIdle())) return;
      if (!isDeleted || !(await restore(round, one))) settle(round, one.record, one.path);
    }
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    round.comeBackSoon(); // Git is failing, which the commit step reports.
  }
}
