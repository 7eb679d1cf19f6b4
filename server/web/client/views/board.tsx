import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { own } from '../../../../schemas/model/text.ts';
import { spell } from '../../../../schemas/rules/changes.ts';
import { queueRank } from '../../../../schemas/rules/queue.ts';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { href } from '../data/route.ts';
import { blockersOf, ledger } from '../data/store.ts';
import { chooseMove, moveTo, operationTo } from '../parts/operations.ts';
import { Action } from '../parts/prompts.tsx';
import { Holder, langOf, nameOf, toneOf } from '../parts/text.tsx';
import { Windowed } from '../parts/windowed.tsx';

/** With the gap below it. board.css has the same. */
const cardHeight = 94;

/** Work that waits is in the queue's order, and the rest has the latest first. */
function columnsOf(type: RecordType, records: readonly LedgerRecord[]): [string, LedgerRecord[]][] {
  const ranked = records.map((record) => ({ record, rank: queueRank(type, record) ?? '' }));
  const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
  return type.definition.states.map((state) => [
    state,
    ranked
      .filter(({ record }) => record.status === state)
      .sort((a, b) => compare(a.rank, b.rank) || (a.rank ? 0 : compare(b.record.updated_at, a.record.updated_at)))
      .map(({ record }) => record),
  ]);
}

function Card({
  type,
  record,
  onDrag,
}: {
  type: RecordType;
  record: LedgerRecord;
  onDrag(record: LedgerRecord | undefined): void;
}): JSX.Element {
  const name = nameOf(record);
  const blockers =
    record.claim || type.definition.satisfied.includes(record.status ?? '')
      ? []
      : blockersOf(ledger.value, record)
          .flatMap((id) => ledger.value.records.get(id) ?? [])
          .map(nameOf);
  const values = [...type.fields]
    .filter(([key, field]) => field.type !== 'ref' && own(record.fields, key) !== field.default)
    .map(([key]) => [key, spell(own(record.fields, key))]);
  return (
    <article
      class="card"
      draggable
      data-id={record.id}
      onDragStart={() => onDrag(record)}
      onDragEnd={() => onDrag(undefined)}
    >
      <a href={href('record', record.id)} draggable={false} lang={langOf(name)} title={name}>
        {name}
      </a>
      <div class="meta">
        <Holder record={record} />
        {blockers.length > 0 && (
          <span class="warn" title={blockers.join('\n')}>
            waits for {blockers.length > 1 ? blockers.length : blockers[0]}
          </span>
        )}
        {values.map(
          ([key, value]) =>
            value && (
              <span key={key} class="chip" title={key}>
                {value}
              </span>
            ),
        )}
      </div>
      <Action label="⋯" look="bare" says={`Move ${name}`} run={() => chooseMove(record)} />
    </article>
  );
}

export function Board({ type, records }: { type: RecordType; records: readonly LedgerRecord[] }): JSX.Element {
  const columns = useMemo(() => columnsOf(type, records), [type, records]);
  const [dragged, setDragged] = useState<LedgerRecord>();
  const board = useRef<HTMLDivElement>(null);
  const moved = useRef<string | undefined>(undefined);
  const focus = (id: string | undefined): void =>
    board.current?.querySelector<HTMLElement>(`[data-id="${CSS.escape(id ?? '')}"] a`)?.focus();
  // A card that changes its column is drawn anew, and the keyboard follows it there.
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focus(moved.current);
  });
  const onKeyDown = (event: KeyboardEvent): void => {
    const record = ledger.value.records.get(
      (event.target as HTMLElement).closest<HTMLElement>('.card')?.dataset.id ?? '',
    );
    const [across, down] =
      own<number[]>(
        { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], m: [0, 0] },
        event.key,
      ) ?? [];
    if (!record || across === undefined || down === undefined || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    moved.current = record.id;
    const at = columns.findIndex(([state]) => state === record.status);
    const row = (columns[at]?.[1].indexOf(record) ?? 0) + down;
    const beyond = (across < 0 ? columns.slice(0, at).reverse() : columns.slice(at + across)).find(
      ([, cards]) => cards.length > 0,
    )?.[1];
    if (event.key === 'm') chooseMove(record);
    else if (event.shiftKey) moveTo(record, columns[at + across]?.[0] ?? record.status ?? '');
    else focus(beyond?.[across === 0 ? row : 0]?.id);
  };
  return (
    <>
      <div
        class="board"
        ref={board}
        role="application"
        aria-label="Board"
        aria-describedby="keys"
        onKeyDown={onKeyDown}
      >
        {columns.map(([state, cards]) => {
          const op = dragged && operationTo(dragged, state);
          const drop = (event: DragEvent): void => {
            event.preventDefault();
            if (dragged) moveTo(dragged, state);
            setDragged(undefined);
          };
          return (
            <section
              key={state}
              aria-label={state}
              class={`column ${dragged && dragged.status !== state ? (op ? 'allowed' : 'barred') : ''}`}
              onDragOver={(event) => event.preventDefault()}
              onDrop={drop}
            >
              <h2>
                <span class={`dot ${toneOf(type.name, state)}`} /> <span lang={langOf(state)}>{state}</span>{' '}
                <span class="count">{cards.length.toLocaleString('en')}</span> {op && <span class="op">{op}</span>}
              </h2>
              <Windowed class="cards" items={cards} rowHeight={cardHeight}>
                {(record) => <Card key={record.id} type={type} record={record} onDrag={setDragged} />}
              </Windowed>
            </section>
          );
        })}
      </div>
      <p id="keys" class="dim keys">
        Drag a card, or use the keys: arrows go from card to card, <kbd>Shift</kbd> + <kbd>←</kbd> <kbd>→</kbd> moves
        one, and <kbd>M</kbd> lists its moves.
      </p>
    </>
  );
}
