import { command, say } from '../../model/remedy.ts';
import type { Field } from '../../model/type.ts';
import type { OwnFile } from '../../rules/builtin.ts';
import { jobStateOf, jobStates } from './state.ts';

/** The governed parts of STATE.md, by the names that the file gives them. */
export const jobParts = {
  status: 'Status',
  lastRun: 'Last run',
  batch: 'Current batch',
  counters: 'Progress',
  keys: 'Idempotency Keys',
  receipt: 'Change Receipt',
} as const;

/** Between a counter's name and its value, in the list that stands for the Progress table. */
export const counterSeparator = ' | ';

const list: Field = { type: 'string', list: true };

export const jobFile: OwnFile = {
  governed: new Map<string, Field>([
    [jobParts.lastRun, { type: 'string' }],
    [jobParts.status, { type: 'enum', values: [...jobStates] }],
    [jobParts.batch, { type: 'string' }],
    [jobParts.counters, list],
    [jobParts.keys, list],
    [jobParts.receipt, list],
  ]),
  valuesOf(record, bullets) {
    const { last_run, batch, counters, keys_done, keys_shown, receipt_lines } = jobStateOf(record);
    return {
      [jobParts.lastRun]: last_run,
      [jobParts.status]: record.status,
      [jobParts.batch]: batch,
      [jobParts.counters]: counters.map((counter) => counter.join(counterSeparator).trim()),
      [jobParts.keys]: bullets(keys_done - (keys_shown ?? keys_done), keys_done),
      [jobParts.receipt]: receipt_lines,
    };
  },
  edited: (parts) =>
    say`The ledger owns ${parts}, so the edit was not kept; the audit trail has it. Use ${command('job')} with step, once, finish, fail, stop or resume. Lessons and other text are yours.`,
  restored:
    'This file was deleted and has been restored, because it shows a job. To be rid of it, run `git rm --cached` on it, and then delete it.',
};
