import type { Settings } from '../../schemas/model/config.ts';
import type { Rules } from '../../schemas/model/type.ts';
import { slicer } from '../system/slices.ts';
import { Scope } from '../tree/scope.ts';
import { guardFiles, placesOf } from './guard-files.ts';
import { guardMissing } from './guard-missing.ts';
import { holdsForDeletions } from './mass-deletion.ts';
import { type GuardParts, Round, type RoundOptions, reachLedger } from './round.ts';

export interface GuardRequest extends RoundOptions {
  /** Files and folders that may have changed; the empty path is everything. */
  paths: Iterable<string>;
  /** Deal with these paths and the commanded record alone, and leave whatever else is due. */
  isNarrow?: boolean;
  /** Plan the files that have notices again, even if nothing has changed. */
  isThorough?: boolean;
  acceptsDeletions?: boolean;
}

export interface GuardResult {
  round: Round;
  /** Every file was looked at. */
  isFull: boolean;
  /** Most of the workspace is gone, so nothing may be committed or generated. */
  isHolding: boolean;
}

/** Keeps files and ledger true to each other: pull, observe, plan, apply. */
export class Guard {
  private cached: { key: string; scope: Scope } | undefined;

  constructor(private readonly parts: GuardParts) {}

  /** The scope under the rules in force; under `declared` only until a ledger has been seen. */
  scope(settings: Settings, declared: Rules): Scope {
    const rules = this.parts.state.mirror.rules ?? declared;
    const key = JSON.stringify([settings, rules]);
    if (this.cached?.key !== key) this.cached = { key, scope: new Scope(settings, rules) };
    return this.cached.scope;
  }

  async run(settings: Settings, declared: Rules, request: GuardRequest): Promise<GuardResult> {
    const { state, ledger } = this.parts;
    const { files, mirror, bindings, notices } = state;
    const pulled = await reachLedger(state, async () => {
      await state.outbox.flush(ledger);
      return mirror.pull(ledger);
    });
    const scope = this.scope(settings, declared);
    const { settleMs, sparesDelivered, commanded, isNarrow } = request;
    const round = new Round(this.parts, scope, { settleMs, sparesDelivered, commanded }, pulled !== undefined);

    const isRescoped = !isNarrow && state.fact('scope') !== this.cached?.key;
    if (isRescoped) files.distrustAll();
    const paths = [...request.paths];
    const isFull = isRescoped || paths.includes('');
    await round.observer.scan(isFull ? ['', ...paths.filter(Boolean)] : paths);
    if (isRescoped) state.setFact('scope', this.cached?.key ?? '');
    const isHolding = async (): Promise<boolean> => holdsForDeletions(round, request.acceptsDeletions === true);
    if (!mirror.rules) {
      this.releaseUnguarded(round, isFull ? files.pending() : [...round.observer.changed]);
      return { round, isFull, isHolding: await isHolding() };
    }

    const pause = slicer();
    for (const { id } of isFull ? mirror.filed() : []) {
      if (!files.present(bindings.of(id)?.path ?? '')) bindings.seek(id);
      await pause();
    }
    const missing = isFull ? notices.from('missing').map(({ subject }) => subject) : [];
    const ids = isNarrow ? [commanded ?? []].flat() : [...mirror.behind(), ...bindings.sought(), ...missing];
    const due = [...(isNarrow ? paths : files.pending()), ...ids.flatMap((id) => placesOf(id, round))];
    const noticed = (): string[] => notices.from('file').map(({ path }) => path);
    // What was refused may be in order now that the ledger has changed.
    const isLedgerNews = state.fact('judged') !== mirror.position.hash;
    if (!isNarrow && (isLedgerNews || request.isThorough)) due.push(...noticed());
    const seen = mirror.position.hash;
    await guardFiles(round, due);
    if (!isNarrow && round.hasRebound) await guardFiles(round, noticed());
    if (!isNarrow) state.setFact('judged', seen);

    await guardMissing(round, isNarrow ? ids : [...ids, ...bindings.sought()], async () => !(await isHolding()));
    await round.withLedger(() => mirror.pull(ledger));
    if (!round.view.isOnline) round.comeBackSoon();
    else if (!isNarrow && mirror.position.hash !== seen) round.comeBackSoon(0);
    return { round, isFull, isHolding: await isHolding() };
  }

  /** With no ledger there is nothing to judge by. What could be a record stays out of Git; faults are still told. */
  private releaseUnguarded(round: Round, paths: readonly string[]): void {
    const { files, notices } = round.state;
    for (const path of paths) {
      const seen = round.observer.look(path);
      if (!seen || seen.document?.reading.stamp.id !== undefined || round.view.scope.typeOf(path)) continue;
      notices.set('file', path, seen.fault && { ...seen.fault, path });
      files.update(path, { isPending: 0, isHeld: seen.bytes ? 0 : 1 });
      round.released.add(path);
    }
  }
}
