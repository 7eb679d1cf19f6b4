import type { ComponentChildren, JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { own } from '../../../../schemas/model/text.ts';
import { spell } from '../../../../schemas/rules/changes.ts';
import { itemsOf } from '../../../../schemas/rules/fields.ts';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { ledger } from '../data/store.ts';
import { chooseMove } from '../parts/operations.ts';
import { Action } from '../parts/prompts.tsx';
import { Ago, Holder, nameOf, RecordLink, Status } from '../parts/text.tsx';
import { Windowed } from '../parts/windowed.tsx';

/** table.css has the same. */
const rowHeight = 38;
const naturally = new Intl.Collator(undefined, { numeric: true });

interface Column {
  name: string;
  isWide?: boolean;
  order(record: LedgerRecord): string | number;
  cell(record: LedgerRecord): ComponentChildren;
}

function columnsOf(type: RecordType): Column[] {
  const fields = [...type.fields].map(([name, field]): Column => {
    const textOf = ({ fields: values }: LedgerRecord): string =>
      spell(
        itemsOf(own(values, name)).map((item) => {
          const named = field.type === 'ref' && ledger.value.records.get(String(item));
          return named ? nameOf(named) : item;
        }),
      );
    const order = (record: LedgerRecord): string | number => {
      const value = own(record.fields, name);
      return typeof value === 'number' ? value : (field.values?.indexOf(String(value)) ?? textOf(record));
    };
    return { name, order, cell: textOf, isWide: field.type === 'ref' || field.list };
  });
  const state: Column = {
    name: type.stateKey ?? '',
    order: ({ status }) => type.definition.states.indexOf(status ?? ''),
    cell: (record) => (
      <Action
        label={<Status record={record} />}
        look="bare"
        says={`Move ${nameOf(record)}`}
        run={() => chooseMove(record)}
      />
    ),
  };
  const owner: Column = {
    name: type.definition.owner ?? 'owner',
    isWide: true,
    order: (record) => record.owner ?? '',
    cell: (record) => <Holder record={record} />,
  };
  return [
    { name: 'title', order: nameOf, cell: ({ id }) => <RecordLink id={id} /> },
    ...(type.stateKey ? [state] : []),
    ...(type.claimOp ? [owner] : []),
    ...fields,
    {
      name: 'updated',
      order: ({ updated_at }) => -Date.parse(updated_at),
      cell: ({ updated_at }) => (
        <span class="dim">
          <Ago at={updated_at} />
        </span>
      ),
    },
  ];
}

export function Table({ type, records }: { type: RecordType; records: readonly LedgerRecord[] }): JSX.Element {
  const columns = useMemo(() => columnsOf(type), [type]);
  const [[by, direction], setOrder] = useState<[string, number]>(['', 1]);
  const sorted = useMemo(() => {
    const column = columns.find(({ name }) => name === by);
    const compare = (a: string | number, b: string | number): number =>
      typeof a === 'number' && typeof b === 'number' ? a - b : naturally.compare(String(a), String(b));
    return column
      ? records
          .map((record) => ({ record, key: column.order(record) }))
          .sort((a, b) => direction * compare(a.key, b.key))
          .map(({ record }) => record)
      : records;
  }, [columns, records, by, direction]);
  const style = {
    gridTemplateColumns: `minmax(14rem, 3fr) ${columns
      .slice(1)
      .map(({ isWide }) => (isWide ? 'minmax(12rem, 1.6fr)' : 'minmax(7.5rem, 1fr)'))
      .join(' ')}`,
    minWidth: `${columns.reduce((sum, { isWide }) => sum + (isWide ? 12 : 7.5), 6.5)}rem`,
  };
  const head = (
    <div class="row head" style={style}>
      {columns.map(({ name }) => (
        <button
          key={name}
          type="button"
          class="bare"
          aria-label={`Sort by ${name}`}
          onClick={() => setOrder([name, name === by ? -direction : 1])}
        >
          {name}
          {name === by && (direction > 0 ? ' ↑' : ' ↓')}
        </button>
      ))}
    </div>
  );
  return (
    <Windowed class="table" items={sorted} rowHeight={rowHeight} head={head}>
      {(record) => (
        <div key={record.id} class="row" style={style}>
          {columns.map(({ name, cell }) => (
            <div key={name}>{cell(record)}</div>
          ))}
        </div>
      )}
    </Windowed>
  );
}
