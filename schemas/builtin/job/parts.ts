import { builtinType, type Field, type Values } from '../../model/type.ts';
import { type JobState, jobStates, runOps } from './state.ts';

const any = [...jobStates];

/** A run is a claim. job-reducer.ts decides these operations; the states here serve the database and the lease. */
export const jobDefinition = builtinType({
  files: ['reports/*/STATE.md'],
  states: any,
  key: 'name',
  lease: '30m',
  on_expire: 'lapse',
  fields: { name: { type: 'string' }, state: { type: 'string' } },
  operations: {
    start: { from: ['idle', 'failed', 'running'], to: 'running' },
    ...Object.fromEntries(runOps.map((op) => [op, { from: ['running'], to: 'running', claim: 'end' }])),
    ...Object.fromEntries(
      ['stop', 'resume', 'configure', 'effect', 'hold'].map((op) => [op, { from: any, to: 'idle' }]),
    ),
    lapse: { from: ['running'], to: 'failed', claim: 'end' },
  },
});

/** The governed parts of STATE.md, by the names that the file gives them. */
export const jobParts = {
  status: 'Status',
  lastRun: 'Last run',
  batch: 'Current batch',
  counters: 'Progress',
  keys: 'Idempotency Keys',
  receipt: 'Change Receipt',
} as const;

const list: Field = { type: 'string', list: true };
export const jobGoverned: ReadonlyMap<string, Field> = new Map<string, Field>([
  [jobParts.lastRun, { type: 'string' }],
  [jobParts.status, { type: 'enum', values: any }],
  [jobParts.batch, { type: 'string' }],
  [jobParts.counters, list],
  [jobParts.keys, list],
  [jobParts.receipt, list],
]);

/** Between a counter's name and its value, in the list that stands for the Progress table. */
export const counterSeparator = ' | ';

/** What a job's file shows. `bullets` gives those of the keys that were done after the first so many, up to the last. */
export function shownOfJob(
  status: string | null,
  state: JobState,
  bullets: (after: number, last: number) => string[],
): Values {
  return {
    [jobParts.lastRun]: state.last_run,
    [jobParts.status]: status,
    [jobParts.batch]: state.batch,
    [jobParts.counters]: state.counters.map((counter) => counter.join(counterSeparator).trim()),
    [jobParts.keys]: bullets(state.keys_done - (state.keys_shown ?? state.keys_done), state.keys_done),
    [jobParts.receipt]: state.receipt_lines,
  };
}
