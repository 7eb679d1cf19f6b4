import type { JSX } from 'preact';
import { builtinTypes } from '../../../../schemas/builtin/registry.ts';
import type { LedgerEvent } from '../../../../schemas/model/event.ts';
import { whatChanged } from '../../../../schemas/rules/changes.ts';
import { Ago, Message, RecordLink } from './text.tsx';

/** Events, the newest first. */
export function Timeline({
  events,
  namesRecords,
}: {
  events: readonly LedgerEvent[];
  namesRecords?: boolean;
}): JSX.Element {
  return (
    <ol class="timeline">
      {events.map((event) => (
        <li key={event.seq} class={event.outcome}>
          <div class="line">
            <span>
              <span class="who">{event.actor}</span> <strong>{event.op}</strong>{' '}
              {namesRecords && event.record && <RecordLink id={event.record} />}
            </span>
            <span class="dim when">
              {event.via} · <Ago at={event.at} />
            </span>
          </div>
          <Message text={whatChanged(event, builtinTypes)} />
        </li>
      ))}
    </ol>
  );
}
