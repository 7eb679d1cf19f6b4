import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { typesOf } from '../../../../schemas/builtin/registry.ts';
import { limits } from '../../../../schemas/model/limits.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { own } from '../../../../schemas/model/text.ts';
import { spell } from '../../../../schemas/rules/changes.ts';
import { href } from '../data/route.ts';
import { api } from '../data/session.ts';
import { useSignal } from '../data/signal.ts';
import { ledger, workspace } from '../data/store.ts';
import { useLoaded } from '../parts/loading.ts';
import { edit, operate } from '../parts/operations.ts';
import { Action } from '../parts/prompts.tsx';
import { Prose, textOf } from '../parts/prose.tsx';
import { Ago, Empty, Facts, Failure, Holder, langOf, nameOf, RecordLink, Section, Status } from '../parts/text.tsx';
import { Timeline } from '../parts/timeline.tsx';
import { Machine } from './machine.tsx';

function Text({ record: { path, title } }: { record: LedgerRecord }): JSX.Element {
  const files = useSignal(workspace);
  const { value: page, problem } = useLoaded(path ?? '', files?.count, async () =>
    path && files ? api().page({ path }) : undefined,
  );
  if (problem) return <Failure problem={problem} />;
  if (page && textOf(page.body).trim() !== '') return <Prose body={page.body} title={title} />;
  return (
    <p class="dim">
      {path === null
        ? 'This record has no file.'
        : !files
          ? `Its text is in ${path}, which only a clone has.`
          : page && 'Its file has no text yet.'}
    </p>
  );
}

function Related({ title, ids }: { title: string; ids: readonly string[] }): JSX.Element | null {
  if (ids.length === 0) return null;
  const rows = ids.slice(0, 100).map((id) => {
    const record = ledger.value.records.get(id);
    return (
      <li key={id}>
        <RecordLink id={id} /> {record && <Status record={record} />}
      </li>
    );
  });
  return (
    <Section title={title} count={ids.length}>
      <ul class="rows">{rows}</ul>
    </Section>
  );
}

export function RecordPage({ id }: { id: string }): JSX.Element | null {
  const { records, rules, seq } = useSignal(ledger);
  const [limit, setLimit] = useState(30);
  const fetched = useLoaded(id, seq, async () => records.get(id) ?? api().getRecord({ id }));
  const events = useLoaded(id, `${seq} ${limit}`, () => api().listEvents({ record: id, newest: true, limit })).value;
  const record = records.get(id) ?? fetched.value;
  if (!record) return fetched.problem ? <Empty title="No such record">{fetched.problem.message}</Empty> : null;
  const types = typesOf(rules);
  const type = types.get(record.type);
  const references = type?.references(record) ?? [];
  const dependants = [...records.values()].filter(
    (other) =>
      !other.archived &&
      types
        .get(other.type)
        ?.references(other)
        .some((to) => to.id === record.id && to.blocks),
  );
  const isLive = type && !type.isBuiltin && !record.archived;
  const fields = Object.keys(record.fields).filter((name) => type?.fields.get(name)?.type !== 'ref');
  return (
    <div class="page">
      <a class="crumb" href={href('records', record.type)}>
        {record.type}
      </a>
      <header>
        <h1 lang={langOf(record.title)}>
          {nameOf(record)} <Status record={record} />
        </h1>
        {isLive && (
          <div class="buttons">
            {type.operationsFrom(record.status).map((op, at) => (
              <Action label={op} key={op} look={at === 0 ? 'primary' : undefined} run={() => operate(record, op)} />
            ))}
            {type.fields.size > 0 && <Action label="edit" run={() => edit(record)} />}
            <Action label="archive" run={() => operate(record, 'archive')} />
          </div>
        )}
      </header>
      <div class="split">
        <div>
          <Text record={record} />
          <Section title="History">
            <Timeline events={events?.items ?? []} />
            {events?.next && limit < limits.pageItems && (
              <Action label="Earlier" run={() => setLimit(Math.min(limits.pageItems, limit * 4))} />
            )}
          </Section>
        </div>
        <aside>
          <Facts
            rows={[
              ['owner', record.owner && <Holder key="owner" record={record} />],
              ...fields.map((name) => [name, spell(own(record.fields, name))] as const),
              [
                'file',
                record.path &&
                  (workspace.value ? (
                    <a key="file" href={href('notes', record.path)}>
                      {record.path}
                    </a>
                  ) : (
                    record.path
                  )),
              ],
              ['id', <code key="id">{record.id}</code>],
              [
                'revision',
                <span key="rev">
                  {record.rev}, <Ago at={record.updated_at} />
                </span>,
              ],
            ]}
          />
          {[...new Set(references.map(({ field }) => field))].map((name) => (
            <Related
              key={name}
              title={name.replaceAll('_', ' ')}
              ids={references.filter(({ field }) => field === name).map((to) => to.id)}
            />
          ))}
          <Related title="Needed by" ids={dependants.map((other) => other.id)} />
          {type?.stateKey && (
            <Section title="States">
              <Machine type={type} current={record.status} />
            </Section>
          )}
        </aside>
      </div>
    </div>
  );
}
