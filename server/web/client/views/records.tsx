import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { typeNamed } from '../../../../schemas/builtin/registry.ts';
import { limits } from '../../../../schemas/model/limits.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { foldCase, own } from '../../../../schemas/model/text.ts';
import { itemsOf } from '../../../../schemas/rules/fields.ts';
import { queueRank } from '../../../../schemas/rules/queue.ts';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { href, route, setParam } from '../data/route.ts';
import { useSignal } from '../data/signal.ts';
import { blockersOf, type Ledger, ledger } from '../data/store.ts';
import { create } from '../parts/operations.ts';
import { Action } from '../parts/prompts.tsx';
import { Empty, Message } from '../parts/text.tsx';
import { Board } from './board.tsx';
import { Table } from './table.tsx';

function matching(
  known: Ledger,
  type: RecordType,
  records: readonly LedgerRecord[],
  params: URLSearchParams,
): LedgerRecord[] {
  const words = foldCase(params.get('q') ?? '')
    .split(/\s+/)
    .filter(Boolean);
  const [show, owner, state] = ['show', 'owner', 'state'].map((name) => params.get(name));
  const fields = [...type.fields.keys()].filter((name) => params.get(`.${name}`));
  return records.filter((record) => {
    if (
      record.archived !== (show === 'archived') ||
      (owner && record.owner !== owner) ||
      (state && record.status !== state)
    )
      return false;
    if (!fields.every((name) => itemsOf(own(record.fields, name)).includes(params.get(`.${name}`) ?? ''))) return false;
    if (
      (show === 'ready' || show === 'blocked') &&
      (queueRank(type, record) === null || blockersOf(known, record).length > 0 !== (show === 'blocked'))
    )
      return false;
    const text =
      words.length > 0
        ? foldCase([record.title, record.id, record.path, record.owner, ...Object.values(record.fields)].join(' '))
        : '';
    return words.every((word) => text.includes(word));
  });
}

function Filter({
  name,
  label,
  choices,
}: {
  name: string;
  label: string;
  choices: readonly string[];
}): JSX.Element | null {
  const value = route.value.params.get(name) ?? '';
  if (choices.length === 0 && !value) return null;
  return (
    <select
      aria-label={label}
      class={value && 'set'}
      value={value}
      onChange={(event) => setParam(name, event.currentTarget.value)}
    >
      <option value="">{label}</option>
      {[...new Set([...choices, value])].filter(Boolean).map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

function OfType({ type, known }: { type: RecordType; known: Ledger }): JSX.Element {
  const { params } = useSignal(route);
  const all = useMemo(() => [...known.records.values()].filter((record) => record.type === type.name), [known, type]);
  const shown = useMemo(() => matching(known, type, all, params), [known, type, all, params]);
  const owners = useMemo(() => [...new Set(all.flatMap(({ owner }) => owner ?? []))].sort(), [all]);
  const isTable = params.get('view') === 'table' || !type.stateKey || params.get('show') === 'archived';
  const viewLink = (view: string): string =>
    href('records', type.name, { ...Object.fromEntries(params), view, state: '' });
  return (
    <div class="page full">
      <header>
        <h1>
          {type.name} <span class="count">{shown.length.toLocaleString('en')}</span>
        </h1>
        {type.stateKey && (
          <nav class="switch" aria-label="View">
            <a href={viewLink('')} aria-current={!isTable}>
              Board
            </a>
            <a href={viewLink('table')} aria-current={isTable}>
              Table
            </a>
          </nav>
        )}
        <Action label={`New ${type.name}`} look="primary" run={() => create(type)} />
      </header>
      <div class="filters">
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter…"
          value={params.get('q') ?? ''}
          onInput={(event) => setParam('q', event.currentTarget.value)}
        />
        <Filter name="show" label="All live" choices={[...(type.claimOp ? ['ready', 'blocked'] : []), 'archived']} />
        {isTable && <Filter name="state" label="Any state" choices={type.definition.states} />}
        <Filter name="owner" label="Any owner" choices={owners} />
        {[...type.fields].map(([name, { values = [] }]) => (
          <Filter key={name} name={`.${name}`} label={`Any ${name}`} choices={values} />
        ))}
      </div>
      {known.isPartial && (
        <p class="warn">
          Only the first {limits.dashboardRecords.toLocaleString('en')} records are loaded. The SQL console reaches all.
        </p>
      )}
      {all.length === 0 ? (
        <Empty title={`No ${type.name} yet`}>
          <Message
            text={`Make one here, or save a file that matches \`${type.definition.files[0]}\` with \`${type.definition.line.field}: ${type.entry[0] ?? '…'}\` in it.`}
          />
        </Empty>
      ) : shown.length === 0 ? (
        <Empty title="None match">
          <a href={href('records', type.name)}>Clear the filters</a>
        </Empty>
      ) : isTable ? (
        <Table type={type} records={shown} />
      ) : (
        <Board type={type} records={shown} />
      )}
    </div>
  );
}

export function Records({ name }: { name: string }): JSX.Element {
  const known = useSignal(ledger);
  if (Object.hasOwn(known.rules.types, name))
    return <OfType key={name} type={typeNamed(known.rules, name)} known={known} />;
  return (
    <Empty title="No such type is in force">
      <Message text="`gradline advise` finds fields that belong in the ledger, and `gradline adopt DIR` brings existing files in." />
    </Empty>
  );
}
