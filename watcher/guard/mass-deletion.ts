import { configFileName } from '../../schemas/model/config.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { bringBack } from '../place/place.ts';
import type { Round } from './round.ts';

const leastMassCount = 5;
/** How long a deletion is remembered, so that a slow `rm -r` adds up. */
const rememberMs = 5000;

export function isMassDeletion(gone: number, left: number): boolean {
  return gone >= leastMassCount && gone > left;
}

export function massDeletion(gone: number, left: number): Fault {
  const message = say`${gone} of ${gone + left} files have vanished, so nothing is committed or restored. ${bringBack} If you meant to delete them, confirm with ${command('sync', '--accept-deletions')}.`;
  return faultOf('mass_deletion', message);
}

/**
 * Whether most of the workspace has vanished at once: an unmounted disk, a sync tool gone wrong, a slip of `rm`.
 * Files that were moved, or that Git itself removed, do not count.
 */
export async function holdsForDeletions(round: Round, isAccepted: boolean): Promise<boolean> {
  const { state, parts, view } = round;
  const { files, notices } = state;
  const inScope = ({ path }: { path: string }): boolean => (view.scope.layerOf(path) ?? 'catalog') !== 'catalog';
  // Without this file there is no workspace, however many notes are left. An editor takes it away for a moment.
  const lostAt = files.row(configFileName)?.goneAt;
  if (lostAt && !isAccepted) {
    const message = say`${configFileName} has vanished, so nothing is committed or restored. ${bringBack} If a checkout or a stash took it, go back instead.`;
    if (round.hasSettled(lostAt))
      notices.setGeneral('deletion', faultOf('mass_deletion', message, { about: configFileName }));
    return true;
  }
  let gone = files.gone();
  const signature = parts.witness.indexSignature();
  if (gone.length >= leastMassCount && !isAccepted) {
    if (!(await round.isGitIdle())) return true;
    if (state.fact('index') !== signature) {
      const tracked = await parts.witness.tracked(gone.map(({ path }) => path)).catch(asProblem);
      for (const { path } of gone) if (tracked instanceof Set && !tracked.has(path)) files.remove(path);
      gone = files.gone();
    }
    const present = files.all().filter(({ goneAt }) => goneAt === null);
    const left = present.filter(inScope);
    const contents = new Set(present.flatMap(({ hash, stamp }) => [hash, stamp ?? hash]));
    const vanished = gone.filter(
      (row) => inScope(row) && !contents.has(row.hash) && !contents.has(row.stamp ?? row.hash),
    );
    if (isMassDeletion(vanished.length, left.length)) {
      state.setFact('index', signature);
      notices.setGeneral('deletion', massDeletion(vanished.length, left.length));
      return true;
    }
  }
  state.setFact('index', signature);
  notices.setGeneral('deletion', undefined);
  const lastLoss = gone.reduce((last, { goneAt }) => Math.max(last, goneAt ?? 0), 0);
  if (isAccepted || parts.clock.now() - lastLoss > rememberMs + round.options.settleMs)
    state.db.transaction(() => gone.map(({ path }) => files.remove(path)));
  return false;
}
