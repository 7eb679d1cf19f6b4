import type { CommandOf } from '../../../schemas/api/command.ts';
import { typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import type { Scalar } from '../../../schemas/model/type.ts';
import { assigneesOf, isFor, queueClasses } from '../../../schemas/rules/queue.ts';
import { firstThatFit, matching, unhindered } from '../store/select.ts';
import type { Session } from './session.ts';

/** How often in a row waiting work may be passed over for more urgent work. */
const maxPassedOver = 9;

interface Ready {
  record: LedgerRecord;
  op: string;
}

/** The next record to be claimed, and the operation that claims it. Among types, the one that has waited longest. */
export async function nextReady(
  { tx, rules, now }: Session,
  { type: typeName, where, except }: CommandOf<'claim_next'>,
  actor: string,
): Promise<Ready> {
  const isWanted = [
    await matching(tx, rules, typeName, where),
    ({ id }: LedgerRecord) => !except?.includes(id),
    await unhindered(tx, rules, now),
  ];
  const assigned = new Set<Scalar>();
  const isOwn = (record: LedgerRecord): boolean => {
    const type = typeNamed(rules, record.type);
    if (isFor(actor, type, record)) return true;
    for (const name of assigneesOf(type, record)) assigned.add(name);
    return false;
  };
  const conditions = [...isWanted, isOwn];
  const types = typeName === undefined ? [...typesOf(rules).values()] : [typeNamed(rules, typeName)];
  const heads = new Map<string, Ready>();
  for (const { name, claimOp: op, hasUrgency } of types) {
    for (const rankPrefix of hasUrgency ? Object.values(queueClasses) : [queueClasses.ordinary]) {
      const [found] = op
        ? await firstThatFit(tx, { type: name, ready: true, rankPrefix, limit: 1 }, ...conditions)
        : [];
      const record = found?.record;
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
  const others =
    assigned.size > 0
      ? ` What is ready is assigned to ${listOf([...assigned].slice(0, 5).map(quoted), 'and')}, and this is ${quoted(actor)}.`
      : '';
  throw new Problem(
    'nothing_ready',
    `No ${where ? 'such ' : ''}${typeName ?? 'record'} is ready to be claimed.${others}`,
    say`${command('list')} shows what is held or blocked, and ${command('claim', '--wait')} waits.`,
  );
}
