import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { approvalFieldsSchema, approvalType } from '../../../../schemas/builtin/approval/shapes.ts';
import { effectType } from '../../../../schemas/builtin/effect/definition.ts';
import { isSentBack, proposalType } from '../../../../schemas/builtin/proposal/shapes.ts';
import { builtinTypes } from '../../../../schemas/builtin/registry.ts';
import type { Notice } from '../../../../schemas/model/notice.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { countOf } from '../../../../schemas/model/text.ts';
import { href } from '../data/route.ts';
import { api } from '../data/session.ts';
import { useSignal } from '../data/signal.ts';
import { type Ledger, ledger, workspace } from '../data/store.ts';
import { useLoaded } from '../parts/loading.ts';
import { Action, ask, askReason, tell } from '../parts/prompts.tsx';
import { remedyButtons } from '../parts/remedy.tsx';
import { Ago, Empty, Holder, Message, RecordLink, Section } from '../parts/text.tsx';
import { Timeline } from '../parts/timeline.tsx';
import { ProposalItem } from './proposal.tsx';

const maxShown = 50;
const waitsIn = ({ type }: LedgerRecord): string | undefined => builtinTypes.get(type)?.waitsIn;

/** The records that wait for a person. */
export const waitingIn = ({ records }: Ledger): LedgerRecord[] =>
  [...records.values()].filter((record) => record.status === waitsIn(record) && !isSentBack(record));

function ApprovalItem({ record }: { record: LedgerRecord }): JSX.Element {
  const { requester, op, target, args } = approvalFieldsSchema.parse(record.fields);
  const decide = (verdict: string, given = {}): Promise<void> =>
    api()
      .operate({ id: record.id, op: verdict, args: given })
      .then(({ status }) => tell(`The request is ${status}.`));
  return (
    <li>
      <div class="kind">
        Approval · <Ago at={record.created_at} />
      </div>
      <p>
        <span class="who">{requester}</span> asks to <strong>{op}</strong> <RecordLink id={target} />{' '}
        {args !== '{}' && <code>{args}</code>}
      </p>
      <div class="buttons">
        <Action label="Approve" look="primary" run={() => decide('approve')} />
        <Action label="Deny" run={() => askReason('Deny', op, (given) => decide('deny', given))} />
      </div>
    </li>
  );
}

function DoubtItem({ record: { fields, title, updated_at } }: { record: LedgerRecord }): JSX.Element {
  const name = ledger.value.records.get(String(fields.job))?.key ?? '';
  const settle = (done: boolean): Promise<unknown> =>
    api().runCommands({ commands: [{ kind: 'settle', name, key: String(fields.name), done }] });
  return (
    <li>
      <div class="kind">
        In doubt · <Ago at={updated_at} />
      </div>
      <p>
        Did <code>{title}</code> happen? The job <RecordLink id={String(fields.job)} /> began it and never said.
      </p>
      <div class="buttons">
        <Action label="It happened" run={() => settle(true)} />
        <Action label="It did not" run={() => settle(false)} />
      </div>
    </li>
  );
}

/** A waiting record of any other type is shown as a link. */
const itemViews: Record<string, typeof ApprovalItem> = {
  [approvalType]: ApprovalItem,
  [effectType]: DoubtItem,
  [proposalType]: ProposalItem,
};

async function reviewRules(): Promise<void> {
  const { changes, revised, obstacle, breaks } = await api().changeRules({});
  const lines = [
    ...changes.map(
      ({ path, change, after }) => `${path} is ${change}${after === undefined ? '' : `: ${JSON.stringify(after)}`}`,
    ),
    obstacle ?? `${countOf(revised, 'record')} would change.`,
    ...breaks,
  ];
  const apply = (): Promise<unknown> =>
    api()
      .changeRules({ apply: true })
      .then(() => api().sync({}));
  ask({
    title: 'The rules in gradline.yaml',
    text: <pre>{lines.join('\n')}</pre>,
    actions: obstacle ? [] : [{ label: 'Put them in force', run: apply }],
  });
}

function NoticeItem({ notice: { path, line, code, message, remedy } }: { notice: Notice }): JSX.Element {
  const sync = (): Promise<void> =>
    api()
      .sync({})
      .then(({ notices }) => tell(`All files were looked at again: ${countOf(notices.length, 'notice')}.`));
  const hasPage = path !== '.' && code !== 'missing_file';
  return (
    <li>
      <div class="kind warn">
        Notice · {code.replaceAll('_', ' ')}
        {path !== '.' && (
          <span class="dim">
            {' '}
            · {path}:{line}
          </span>
        )}
      </div>
      <p>
        <Message text={remedy?.parts ?? message} />
      </p>
      <div class="buttons">
        {remedyButtons(remedy)}
        {code === 'rules_pending' ? (
          <Action label="Review the rules" run={reviewRules} />
        ) : (
          hasPage && (
            <a class="button" href={href('notes', path)}>
              Open
            </a>
          )
        )}
        <Action label="Look again" run={sync} />
      </div>
    </li>
  );
}

export function Inbox(): JSX.Element {
  const known = useSignal(ledger);
  const notices = useSignal(workspace)?.notices ?? [];
  const [waiting, held] = useMemo(
    () => [waitingIn(known), [...known.records.values()].filter((record) => record.claim && !waitsIn(record))],
    [known],
  );
  const refused = useLoaded('refused', known.seq, () => api().listEvents({ refused: true, newest: true, limit: 8 }))
    .value?.items;
  const items = [
    ...waiting.slice(0, maxShown).map((record) => {
      const Item = itemViews[record.type];
      return Item ? (
        <Item key={record.id} record={record} />
      ) : (
        <li key={record.id}>
          <RecordLink id={record.id} />
        </li>
      );
    }),
    ...notices.slice(0, maxShown).map((notice) => <NoticeItem key={`${notice.path} ${notice.code}`} notice={notice} />),
  ];
  const count = waiting.length + notices.length;
  return (
    <div class="page">
      <h1>Inbox</h1>
      <div class="split">
        <Section title="Needs you" count={count}>
          {count > 0 ? (
            <ul class="items">{items}</ul>
          ) : (
            <Empty title="Nothing needs you">
              Requests for approval, proposals, notices about files and side effects in doubt appear here.
            </Empty>
          )}
          {count > items.length && <p class="dim">{count - items.length} more follow as these are dealt with.</p>}
        </Section>
        <aside>
          <Section title="At work" count={held.length}>
            {held.length === 0 && <p class="dim">Nobody holds a claim.</p>}
            <ul class="rows">
              {held.slice(0, maxShown).map((record) => (
                <li key={record.id}>
                  <RecordLink id={record.id} /> <Holder record={record} />
                </li>
              ))}
            </ul>
          </Section>
          <Section title="Refused lately">
            {refused?.length === 0 ? (
              <p class="dim">Nothing has been refused.</p>
            ) : (
              <Timeline events={refused ?? []} namesRecords />
            )}
          </Section>
        </aside>
      </div>
    </div>
  );
}
