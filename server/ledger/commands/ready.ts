import { typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { queueClasses } from '../../../schemas/rules/queue.ts';
import { findRecords } from '../store/lookup.ts';
import type { Session } from './session.ts';

/** How often in a row waiting work may be passed over for more urgent work. */
const maxPassedOver = 9;

interface Ready {
  record: LedgerRecord;
  op: string;
}

/** The next record to be claimed, and the operation that claims it. Among types, the one that has waited longest. */
export async function nextReady({ tx, rules }: Session, typeName: string | undefined): Promise<Ready> {
  const types = typeName === undefined ? [...typesOf(rules).values()] : [typeNamed(rules, typeName)];
  const heads = new Map<string, Ready>();
  for (const { name, claimOp: op, hasUrgency } of types) {
    for (const rankPrefix of hasUrgency ? Object.values(queueClasses) : [queueClasses.ordinary]) {
      const [record] = op ? await findRecords(tx, { type: name, ready: true, rankPrefix, limit: 1 }) : [];
      const rival = heads.get(rankPrefix)?.record;
      if (record && op && (!rival || record.updated_at < rival.updated_at)) heads.set(rankPrefix, { record, op });
    }
  }
  const waiting = [...heads.keys()].sort();
  let [served] = waiting;
  for (const lessUrgent of waiting.slice(1)) {
    const counter = `passed over ${typeName ?? ''} ${lessUrgent}`;
    const count = await tx.counter(counter);
    const isDue = count >= maxPassedOver && served === waiting[0];
    if (isDue) served = lessUrgent;
    await tx.putCounter(counter, isDue ? 0 : count + 1);
  }
  const ready = heads.get(served ?? '');
  if (ready) return ready;
  throw new Problem(
    'nothing_ready',
    `No ${typeName ?? 'record'} is ready to be claimed.`,
    say`${command('list')} shows what is held or blocked, and ${command('claim', '--wait')} waits.`,
  );
}
