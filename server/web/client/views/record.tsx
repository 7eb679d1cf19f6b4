import type { JSX } from 'preact';
import { allItems } from '../../../../schemas/api/client.ts';
import type { Briefing } from '../../../../schemas/api/plan-calls.ts';
import { builtinTypes, typesOf } from '../../../../schemas/builtin/registry.ts';
import type { LedgerEvent } from '../../../../schemas/model/event.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { own } from '../../../../schemas/model/text.ts';
import { whatChanged } from '../../../../schemas/rules/changes.ts';
import { branchesOf } from '../../../../schemas/rules/plan.ts';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { useAnswer, usePages } from '../data/queries.ts';
import { href } from '../data/route.ts';
import { api, may } from '../data/session.ts';
import { useSignal } from '../data/signal.ts';
import {
  childrenOf,
  dependantsOf,
  hindranceOf,
  ledger,
  liveWork,
  recordOf,
  requestsOn,
  typeOf,
  workspace,
} from '../data/store.ts';
import { Action, Decision } from '../parts/action.tsx';
import { edit, settableOf } from '../parts/forms.tsx';
import { Loaded, Paged } from '../parts/loaded.tsx';
import { Linked, Reason, spelled } from '../parts/message.tsx';
import { isAllowed, operate } from '../parts/operations.tsx';
import { Facts, Few, Page, Section } from '../parts/page.tsx';
import { Prose } from '../parts/prose.tsx';
import { Editable } from '../parts/prose-box.tsx';
import { Ago, capitalised, Holder, langOf, NoteLink, nameOf, RecordLink, Status } from '../parts/text.tsx';
import { Timeline } from '../parts/timeline.tsx';
import { Card } from './cards.tsx';
import { Comments } from './comments.tsx';
import { Machine } from './machine.tsx';
import { NoticeCard, useNotices } from './notices.tsx';
import { Progress, Twig } from './plan.tsx';
import { Finished, Operations, useBriefing } from './work.tsx';

type Props = { record: LedgerRecord };

function Text({ id, path, title }: { id: string; path: string; title: string }): JSX.Element {
  const answer = useAnswer({ key: ['page', path], follows: ['files'] }, (client) => client.page({ path }));
  return (
    <Editable path={path} record={id} isEditable={answer.data?.is_editable}>
      <Loaded answer={answer}>
        {({ body }) =>
          body.length > 0 ? <Prose body={body} title={title} /> : <p class="dim">Its file has no text yet.</p>
        }
      </Loaded>
    </Editable>
  );
}

function Related({ title, ids }: { title: string; ids: readonly string[] }): JSX.Element | null {
  if (ids.length === 0) return null;
  return (
    <Section title={title} count={ids.length}>
      <Few items={ids}>
        {(id) => {
          const record = recordOf(id);
          return (
            <li key={id}>
              <RecordLink id={id} /> {record && <Status record={record} />}
            </li>
          );
        }}
      </Few>
    </Section>
  );
}

function Below({ record }: Props): JSX.Element | null {
  const [top, ...branches] =
    childrenOf(record.id).length > 0 ? branchesOf(typesOf(ledger.value.rules), liveWork(), record) : [];
  if (!top?.progress) return null;
  return (
    <Section title="Its plan">
      <Progress {...top.progress} />
      <Few items={branches} first={50}>
        {(branch) => <Twig key={branch.record.id} branch={{ ...branch, depth: branch.depth - 1 }} />}
      </Few>
    </Section>
  );
}

/** Why it is where it is. */
function Standing({ record, briefing }: Props & { briefing: Briefing | undefined }): JSX.Element {
  const { reason, finished, request, earlier_reasons = [], stuck = [] } = briefing ?? {};
  const hindrance = hindranceOf(record);
  const requests = requestsOn(record.id).filter(({ id, status }) => status === 'pending' || id === request?.id);
  const notices = useNotices().notices.filter(({ path, kind }) => path === record.path && kind !== 'not_approved');
  return (
    <>
      {requests.length + notices.length > 0 && (
        <ul class="items">
          {requests.map((one) => (
            <Card key={one.id} record={one} />
          ))}
          {notices.map((notice) => (
            <NoticeCard key={notice.code} notice={notice} />
          ))}
        </ul>
      )}
      {hindrance && (
        <p class="note">
          <Linked text={`It is not ready: it ${hindrance}.`} />
        </p>
      )}
      {finished && (
        <Section title="Finished">
          <Finished {...finished} />
        </Section>
      )}
      {reason && (
        <Section title="Reason">
          <Reason text={reason} />
        </Section>
      )}
      {earlier_reasons.length > 0 && (
        <details>
          <summary class="dim">Earlier reasons</summary>
          {earlier_reasons.map(({ at, actor, op, reason: text }) => (
            <div key={at + op} class="said">
              <span class="dim">
                {op} by {actor} · <Ago at={at} />
              </span>
              <Reason text={text} />
            </div>
          ))}
        </details>
      )}
      <Related title="Stuck behind it" ids={stuck.map(({ id }) => id)} />
    </>
  );
}

async function undo(record: LedgerRecord): Promise<void> {
  let last: LedgerEvent | undefined;
  // Comments and refusals make no revision, and may stand before it.
  for await (last of allItems((cursor) => api().listEvents({ record: record.id, newest: true, cursor })))
    if (last.rev === record.rev) break;
  await operate(
    record,
    'undo',
    {},
    `This undoes ${last?.op} by ${last?.actor}. ${last ? whatChanged(last, builtinTypes) : ''}`,
  );
}

function Buttons({ record, type }: Props & { type: RecordType }): JSX.Element {
  const { archived, rev } = record;
  const offers = (op: string): boolean => !type.operations.has(op) && isAllowed(record, op);
  const shelving = archived ? 'unarchive' : 'archive';
  return (
    <div class="buttons">
      <Operations record={record} />
      {!archived && may('worker') && settableOf(type, [record]).length > 0 && (
        <Action label="edit" run={() => edit(type, record)} />
      )}
      {rev > 1 && offers('undo') && <Decision label="undo" about={rev} run={() => undo(record)} />}
      {offers(shelving) && <Decision label={shelving} about={rev} run={() => operate(record, shelving)} />}
    </div>
  );
}

function Values({ record, type }: Props & { type: RecordType | undefined }): JSX.Element {
  const { id, path, fields } = record;
  const references = type?.references(record) ?? [];
  const named = [...new Set(references.map(({ field }) => field))];
  return (
    <aside class="values">
      <Facts
        rows={[
          [type?.definition.owner ?? 'owner', record.owner && <Holder key="owner" record={record} />],
          ...Object.keys(fields)
            .filter((name) => !named.includes(name))
            .map((name) => [name, spelled(type?.fields.get(name), own(fields, name))] as const),
          [
            'file',
            path && (
              <span key="file">
                <NoteLink path={path} />{' '}
                {workspace.value && (
                  <>
                    (<a href={href('history', path)}>history</a>)
                  </>
                )}
              </span>
            ),
          ],
          ['ledger id', <code key="id">{id}</code>],
          [
            'revision',
            <span key="rev">
              {record.rev}, <Ago at={record.updated_at} />
            </span>,
          ],
        ]}
      />
      {named.map((name) => (
        <Related
          key={name}
          title={name.replaceAll('_', ' ')}
          ids={references.filter(({ field }) => field === name).map((to) => to.id)}
        />
      ))}
      <Related
        title="Needed by"
        ids={dependantsOf(id)
          .filter(({ archived }) => !archived)
          .map((other) => other.id)}
      />
    </aside>
  );
}

function History({ record: { id } }: Props): JSX.Element {
  const pages = usePages({ key: ['events', id], follows: [id] }, (client, cursor) =>
    client.listEvents({ record: id, newest: true, limit: 30, cursor }),
  );
  return (
    <Section title="History">
      <Paged pages={pages} more="Earlier">
        {(all) => <Timeline events={all.flatMap(({ items }) => items)} />}
      </Paged>
    </Section>
  );
}

function Work({ record }: Props): JSX.Element {
  const { path, title } = record;
  const type = typeOf(record);
  const briefing = useBriefing(record);
  return (
    <>
      <a class="crumb" href={href('records', record.type)}>
        {capitalised(record.type)}
      </a>
      <header>
        <h1 lang={langOf(title)}>
          {nameOf(record)} <Status record={record} />
        </h1>
        {type && <Buttons record={record} type={type} />}
      </header>
      <div class="split record">
        <Values record={record} type={type} />
        <div>
          <Standing record={record} briefing={briefing.data} />
          {path && workspace.value ? (
            <Text id={record.id} path={path} title={title} />
          ) : (
            <p class="dim">{path ? `Its text is in ${path}, which only a clone has.` : 'This record has no file.'}</p>
          )}
          <Below record={record} />
          <Comments record={record} briefing={briefing} />
          <History record={record} />
        </div>
        {type?.stateKey && (
          <Section title="States">
            <Machine type={type} current={record.status} />
          </Section>
        )}
      </div>
    </>
  );
}

/** A link may name a record by its key or its path, or one that is not among those which were loaded. */
export function RecordPage({ id }: { id: string }): JSX.Element {
  const { records } = useSignal(ledger);
  const answer = useAnswer({ key: ['record', id], follows: ['work'], isOff: records.has(id) }, (client) =>
    client.getRecord({ id }),
  );
  const record = records.get(id) ?? (answer.error ? undefined : (recordOf(answer.data?.id) ?? answer.data));
  if (!record)
    return (
      <Page title="Record">
        <h1>Record</h1>
        <Loaded answer={answer}>{() => null}</Loaded>
      </Page>
    );
  return (
    <Page title={capitalised(nameOf(record))}>
      {builtinTypes.has(record.type) ? (
        <>
          <h1>{capitalised(record.type)}</h1>
          <ul class="items">
            <Card record={record} />
          </ul>
          <History record={record} />
        </>
      ) : (
        <Work record={record} />
      )}
    </Page>
  );
}
