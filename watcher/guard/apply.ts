import { faultOf } from '../../schemas/model/notice.ts';
import { toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import { flag } from '../state/files.ts';
import type { Seen, Verdict } from './plan/verdict.ts';
import type { Round } from './round.ts';

/**
 * `overtaken`: somebody saved the file first, or just after it was `written`. `failed`: it cannot be written now.
 * Either way it stays pending.
 */
export type Applied =
  { is: 'done'; file: Seen; isWritten: boolean } | { is: 'overtaken'; written?: Buffer } | { is: 'failed' };

/** The file as the guard left it, whatever has become of it since. */
function bytesLeft(applied: Applied): Buffer | undefined {
  if (applied.is === 'done') return applied.file.bytes;
  return applied.is === 'overtaken' ? applied.written : undefined;
}

/** Writes bytes in place of what was seen, and takes them in. A failure becomes the file's notice. */
export function writeFile(
  { state, observer, parts }: Round,
  path: string,
  expected: Buffer | undefined,
  next: () => Buffer,
): Applied {
  let bytes: Buffer;
  try {
    bytes = next();
    if (!parts.writer.replace(path, expected, bytes, parts.witness.isStillIdle)) return { is: 'overtaken' };
  } catch (error) {
    const problem = toProblem(error);
    if (problem.code === 'internal') throw error;
    const kind = problem.code === 'unreadable' ? 'unsafe_to_update' : 'unwritable';
    state.notices.set('file', path, faultOf(kind, say`It does not show the ledger's values yet. ${problem.sentence}`));
    return { is: 'failed' };
  }
  const file = observer.wrote(path, bytes);
  return file ? { is: 'done', file, isWritten: true } : { is: 'overtaken', written: bytes };
}

/**
 * Carries out a verdict that has been audited: the file, then the state. A crash in between leaves the file pending, and
 * planning it again repeats nothing.
 */
export function applyVerdict(round: Round, seen: Seen, verdict: Verdict): Applied {
  const { files, bindings, notices, mirror, db } = round.state;
  const { path, document } = seen;
  const { patch, binding } = verdict;
  const applied: Applied =
    patch?.size && document
      ? writeFile(round, path, seen.bytes, () => document.patched(patch))
      : { is: 'done', file: seen, isWritten: false };
  if (applied.is === 'done' && applied.isWritten)
    for (const deed of verdict.deeds ?? []) round.state.addDeed(path, deed);
  if (verdict.isInterim) return applied;
  db.transaction(() => {
    const shown = verdict.isLeftStale || verdict.isHeld ? undefined : bytesLeft(applied);
    const displaced = bindings.idAt(path);
    if (document && displaced && displaced !== binding?.record.id) bindings.seek(displaced);
    if (binding) {
      // The file that had the record until now may still be there, as a copy.
      const former = bindings.of(binding.record.id)?.path;
      if (former !== undefined && former !== path && files.present(former)?.stamp === binding.record.id) {
        files.update(former, { isPending: 1 });
        round.comeBackSoon(0);
      }
      // Its old file could not be committed as deleted while the record had it.
      if (former !== undefined && former !== path) round.released.add(former);
      bindings.bind({ id: binding.record.id, path, title: binding.title }, shown);
      bindings.stopSeeking(binding.record.id);
      notices.set('missing', binding.record.id, undefined);
    } else if (document) bindings.vacate(path);
    if (applied.is !== 'done') return;
    // One that an editor has stays due, so that it is seen to even if the editor dies.
    if (binding && verdict.finding?.kind !== 'unsaved_in_editor') mirror.caughtUp(binding.record);
    // A second refusal of the same thing is news as well.
    if (verdict.outcome === 'rejected' && applied.isWritten && binding) notices.forget('file', path);
    notices.set('file', path, verdict.finding ?? verdict.standing, {
      shown: verdict.shown,
      basis: verdict.basis ?? 'nothing',
    });
    if (files.present(path)?.hash === applied.file.hash)
      files.update(path, { isPending: 0, isHeld: flag(verdict.isHeld) });
  });
  return applied;
}
