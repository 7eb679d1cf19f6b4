// Reaching the ledger, wherever it lives, and saying so when that fails.
import type { LedgerClient } from '../../schemas/api/client.ts';
import type { HomeState } from '../../schemas/model/home.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import { countOf, listOf } from '../../schemas/model/text.ts';
import type { TreeState } from '../state/state.ts';

const maxNamedEvents = 5;

/** Each stands until its file is deleted. */
function noteSetAside({ notices }: TreeState, files: HomeState['set_aside']): void {
  for (const { subject } of notices.from('aside'))
    if (!files.some(({ path }) => path === subject)) notices.set('aside', subject, undefined);
  for (const { path, events } of files) {
    const rest = events.length - maxNamedEvents;
    const named = listOf([...events.slice(0, maxNamedEvents), ...(rest > 0 ? [`${rest} more`] : [])], 'and');
    const message = `The ledger went on without ${countOf(events.length, 'event')}: ${named}. See ${path}, repeat what is still needed, and delete that file.`;
    notices.set('aside', path, faultOf('events_set_aside', message, { about: path }), { path: '.' });
  }
}

/** Brings the mirror up to all that this clone has. Throws if the ledger's home cannot be caught up with, or written to. */
export async function followLedger(state: TreeState, ledger: LedgerClient, fresh = false): Promise<HomeState> {
  const home = await ledger.getHome({ fresh: fresh || undefined });
  await state.mirror.pull(ledger);
  noteSetAside(state, home.set_aside);
  if (home.problem) throw Problem.fromJson(home.problem);
  return home;
}

/** Runs ledger calls, and keeps the notice about an absent ledger true. */
export async function reachLedger<T>(state: TreeState, work: () => Promise<T>): Promise<{ value: T } | undefined> {
  try {
    const value = await work();
    state.notices.setGeneral('ledger', undefined);
    return { value };
  } catch (error) {
    const problem = toProblem(error);
    if (problem !== error) throw error;
    const code = problem.code === 'no_ledger' || problem.code === 'ledger_rewound' ? problem.code : 'ledger_away';
    const waiting = code === 'no_ledger' ? '' : ' Graduations and requests wait in their files.';
    state.notices.setGeneral('ledger', faultOf(code, say`${problem.sentence}${waiting}`, { about: problem.code }));
    return undefined;
  }
}

/** For `catch`: goes on without a ledger that is away. */
export function unlessAway(error: unknown): undefined {
  if (error instanceof Problem && error.code === 'unavailable') return undefined;
  throw error;
}
