// The first page: what needs me, what is stuck, who is at work, and what was done.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { OutputOf } from '../../../../schemas/api/calls.ts';
import type { ReportItem } from '../../../../schemas/api/plan-calls.ts';
import { approvalType, fateOf } from '../../../../schemas/builtin/approval/shapes.ts';
import { toMs } from '../../../../schemas/model/duration.ts';
import { countOf, own } from '../../../../schemas/model/text.ts';
import { useAnswer, usePages } from '../data/queries.ts';
import { route, setParam } from '../data/route.ts';
import { useSignal } from '../data/signal.ts';
import { ledger, needingPerson, recordOf } from '../data/store.ts';
import { Action } from '../parts/action.tsx';
import { Loaded, Paged } from '../parts/loaded.tsx';
import { Linked, Reason } from '../parts/message.tsx';
import { Empty, Few, Page, Section } from '../parts/page.tsx';
import { Ago, Holder, RecordLink, Status } from '../parts/text.tsx';
import { requestOf, Timeline } from '../parts/timeline.tsx';
import { Card } from './cards.tsx';
import { keyOf, NoticeCard, showDismissed, useNotices } from './notices.tsx';
import { Finished } from './work.tsx';

const periods: Record<string, string> = {
  '1d': 'In the last day',
  '7d': 'In the last week',
  '30d': 'In the last 30 days',
};
const firstItems = 20;

function NeedsYou(): JSX.Element {
  const { notices, hidden } = useNotices();
  const cards = [
    ...needingPerson().map((record) => <Card key={record.id} record={record} />),
    ...notices.map((notice) => <NoticeCard key={keyOf(notice)} notice={notice} />),
  ];
  return (
    <Section title="Needs you" count={cards.length}>
      <Few items={cards} class="items">
        {(card) => card}
      </Few>
      {cards.length === 0 && (
        <Empty title="Nothing needs you">
          Requests, proposals, work that is handed in, failed jobs and notices about files appear here.
        </Empty>
      )}
      {hidden > 0 && (
        <p class="more">
          <Action label={`Show ${countOf(hidden, 'dismissed notice')}`} look="link" run={showDismissed} />
        </p>
      )}
    </Section>
  );
}

function Item({ item: { id, title, why, finished, at }, section }: { item: ReportItem; section: string }): JSX.Element {
  const record = recordOf(id);
  return (
    <li>
      <div>
        <RecordLink id={id} title={title} /> {record && section === 'stuck' && <Status record={record} />}
        {why && <Reason text={why} isBrief />}
        {finished && <Finished {...finished} />}
      </div>
      {section === 'at_work' && record ? (
        <Holder record={record} />
      ) : (
        section !== 'next' && (
          <span class="dim">
            <Ago at={at} />
          </span>
        )
      )}
    </li>
  );
}

function Decided(): JSX.Element | null {
  const { records } = ledger.value;
  const decided = useMemo(
    () =>
      [...records.values()]
        .filter(({ type, status }) => type === approvalType && status !== 'pending')
        .sort((a, b) => b.updated_at.localeCompare(a.updated_at)),
    [records],
  );
  if (decided.length === 0) return null;
  return (
    <Section title="Decided requests">
      <Few items={decided} first={5}>
        {(request) => (
          <li key={request.id}>
            <Linked text={`${request.fields.op} of ${request.fields.target} ${fateOf(request)}.`} />
            <span class="dim">
              <Ago at={request.updated_at} />
            </span>
          </li>
        )}
      </Few>
    </Section>
  );
}

/** An operation that became a request was not refused. */
function Refused(): JSX.Element {
  const pages = usePages({ key: ['refused'], follows: ['refusals'] }, (client, cursor) =>
    client.listEvents({ refused: true, newest: true, limit: 8, cursor }),
  );
  return (
    <Section title="Refused lately">
      <Paged pages={pages} more="Earlier">
        {(all) => {
          const events = all.flatMap(({ items }) => items).filter((event) => !requestOf(event));
          return events.length === 0 && !pages.hasNextPage ? (
            <p class="dim">Nothing has been refused.</p>
          ) : (
            <Timeline events={events} namesRecords />
          );
        }}
      </Paged>
    </Section>
  );
}

export function Inbox(): JSX.Element {
  useSignal(ledger);
  const asked = useSignal(route).params.get('since') ?? '';
  const period = own(periods, asked) ? asked : '1d';
  const [limit, setLimit] = useState(firstItems);
  // On the minute, so that the same question gets the same answer.
  const since = (): string => new Date(new Date(Date.now() - toMs(period)).setSeconds(0, 0)).toISOString();
  const answer = useAnswer(
    { key: ['report', period, limit], follows: ['work'], keepsLast: true, everyMs: 60_000 },
    (client) => client.getReport({ since: since(), limit }),
  );
  const section = (
    name: Exclude<keyof OutputOf<'getReport'>, 'since' | 'left_out'>,
    title: string,
    none: string,
    head?: JSX.Element,
  ): JSX.Element => {
    const left = name === 'next' ? 0 : (answer.data?.left_out?.[name] ?? 0);
    return (
      <Section title={title} count={name === 'next' ? 0 : (answer.data?.[name].length ?? 0) + left}>
        {head}
        <Loaded answer={answer}>
          {({ [name]: items }) => (
            <>
              {items.length === 0 && <p class="dim">{none}</p>}
              <ul class="rows">
                {(name === 'done' ? items.toReversed() : items).map((item) => (
                  <Item key={item.id} item={item} section={name} />
                ))}
              </ul>
              {left > 0 && (
                <button type="button" class="more" onClick={() => setLimit(limit + left)}>
                  Show {left} more
                </button>
              )}
            </>
          )}
        </Loaded>
      </Section>
    );
  };
  const choice = (
    <select
      class="period"
      aria-label="Period"
      value={period}
      onChange={(event) => setParam('since', event.currentTarget.value)}
    >
      {Object.entries(periods).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return (
    <Page title="Inbox">
      <h1>Inbox</h1>
      <div class="split">
        <div>
          <NeedsYou />
          {section('stuck', 'Stuck', 'Nothing is stuck.')}
          {section('done', 'Done', 'Nothing was finished in that time.', choice)}
        </div>
        <aside>
          {section('at_work', 'At work', 'Nobody holds a claim.')}
          {section('next', 'First in the queue', 'Nothing is ready.')}
          <Decided />
          <Refused />
        </aside>
      </div>
    </Page>
  );
}
