import type { JSX } from 'preact';
import { type JobState, jobStateOf, jobType } from '../../../../schemas/builtin/job/state.ts';
import type { LedgerEvent } from '../../../../schemas/model/event.ts';
import { type LedgerRecord, recordSchema } from '../../../../schemas/model/record.ts';
import { countOf } from '../../../../schemas/model/text.ts';
import { href } from '../data/route.ts';
import { api } from '../data/session.ts';
import { useSignal } from '../data/signal.ts';
import { ledger } from '../data/store.ts';
import { useLoaded } from '../parts/loading.ts';
import { Action } from '../parts/prompts.tsx';
import { Ago, Empty, Facts, Holder, langOf, Message, Section, Status } from '../parts/text.tsx';

function Progress({ state: { checkpoint, run, counters } }: { state: JobState }): JSX.Element {
  const [done = 0, remaining = 0] = [checkpoint?.done.length, checkpoint?.remaining.length];
  const bars = [
    ...(done + remaining > 0 ? [['checkpoint', done, done + remaining] as const] : []),
    ...(['steps', 'tokens', 'cost'] as const).flatMap((name) =>
      run?.budgets[name]
        ? [[`${name} budget`, run.used[name] - run.budget_from[name], run.budgets[name]] as const]
        : [],
    ),
  ];
  return (
    <>
      <dl class="counters">
        {counters.map(([name, value]) => (
          <div key={name}>
            <dd>{value.toLocaleString('en')}</dd>
            <dt lang={langOf(name)}>{name}</dt>
          </div>
        ))}
      </dl>
      <Facts
        rows={bars.map(([name, value, max]) => [
          name,
          <span key={name} class="bar">
            <progress value={value} max={max} aria-label={name} /> {value} of {max}
          </span>,
        ])}
      />
    </>
  );
}

const List = ({ items }: { items: readonly string[] }): JSX.Element => (
  <ul lang={langOf(items.join())}>
    {items.map((item) => (
      <li key={item}>{item}</li>
    ))}
  </ul>
);
const listed = (items: readonly string[]): JSX.Element | false => items.length > 0 && <List items={items} />;

function Runs({ record }: { record: LedgerRecord }): JSX.Element {
  const events =
    useLoaded(record.id, record.rev, () => api().listEvents({ record: record.id, newest: true, limit: 1000 })).value
      ?.items ?? [];
  const endings = events
    .filter(
      ({ outcome, before, after }) =>
        outcome === 'applied' && before?.status === 'running' && after?.status !== 'running',
    )
    .slice(0, 20);
  const row = (event: LedgerEvent): JSX.Element => {
    const [before, after] = [event.before, event.after].map((side) => jobStateOf(recordSchema.parse(side))) as [
      JobState,
      JobState,
    ];
    const outcome = event.op === 'finish' ? after.receipt?.status : String(event.after?.status);
    return (
      <li key={event.seq}>
        <span>
          Run {before.run?.number}{' '}
          <span class={`status ${outcome === 'done' ? 'good' : outcome === 'failed' ? 'bad' : 'warn'}`}>{outcome}</span>{' '}
          <span class="dim">{after.reason ?? after.receipt?.scope}</span>
        </span>
        <span class="dim">
          <Ago at={event.at} />
        </span>
      </li>
    );
  };
  return (
    <Section title="Runs">
      {endings.length > 0 ? <ul class="rows">{endings.map(row)}</ul> : <p class="dim">None has ended yet.</p>}
    </Section>
  );
}

function Job({ record, isOpen }: { record: LedgerRecord; isOpen: boolean }): JSX.Element {
  const state = jobStateOf(record);
  const { checkpoint, receipt, reason, stop_requested, run } = state;
  const send = (op: string): Promise<unknown> => api().operate({ id: record.id, op });
  return (
    <li>
      <header>
        <h3>
          <a href={href('jobs', record.key ?? '')} lang={langOf(record.key ?? '')}>
            {record.key}
          </a>{' '}
          <Status record={record} /> <Holder record={record} />
        </h3>
        {record.status === 'paused' ? (
          <Action label="Resume" run={() => send('resume')} />
        ) : stop_requested ? (
          <span class="warn">It stops at its next step.</span>
        ) : (
          <Action label="Stop" run={() => send('stop')} />
        )}
      </header>
      <p class="dim">
        {[
          run && `Run ${run.number}, ${countOf(run.used.steps, 'step')}`,
          state.batch && `batch ${state.batch}`,
          `${countOf(state.keys_done, 'side effect')} done`,
          reason,
        ]
          .filter(Boolean)
          .join(' · ')}
      </p>
      <Progress state={state} />
      {isOpen && (
        <div class="split even">
          <Section title="Checkpoint">
            {checkpoint ? (
              <Facts
                rows={[
                  ['goal', checkpoint.goal],
                  ['done', listed(checkpoint.done)],
                  ['remaining', listed(checkpoint.remaining)],
                  ['artefacts', listed(checkpoint.artefacts)],
                ]}
              />
            ) : (
              <p class="dim">None has been written.</p>
            )}
          </Section>
          <Section title="Last receipt">
            {receipt ? (
              <Facts
                rows={[
                  ['status', receipt.status],
                  [
                    'evidence',
                    listed(receipt.evidence.map(({ ref, verified }) => ref + (verified ? '' : ' (unverified)'))),
                  ],
                  ['unresolved', listed(receipt.unresolved) || 'none'],
                  ['decisions', listed(receipt.decisions)],
                  ['scope', receipt.scope],
                ]}
              />
            ) : (
              listed(state.receipt_lines) || <p class="dim">No run has left one.</p>
            )}
          </Section>
        </div>
      )}
      {isOpen && <Runs record={record} />}
    </li>
  );
}

export function Jobs({ name }: { name: string }): JSX.Element {
  const jobs = [...useSignal(ledger).records.values()].filter(
    ({ type, key }) => type === jobType && (!name || key === name),
  );
  return (
    <div class="page">
      {name && (
        <a class="crumb" href={href('jobs')}>
          All jobs
        </a>
      )}
      <h1>Jobs</h1>
      {jobs.length === 0 && (
        <Empty title="No job yet">
          <Message text="A job is work that spans runs, with checkpoints and receipts. `gradline job start NAME` begins one." />
        </Empty>
      )}
      <ul class="items">
        {jobs.map((record) => (
          <Job key={record.id} record={record} isOpen={jobs.length <= 3} />
        ))}
      </ul>
    </div>
  );
}
