import type { ComponentChildren, JSX } from 'preact';
import { builtinTypes, typesOf } from '../../../../schemas/builtin/registry.ts';
import type { Problem } from '../../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { asCommand, type Phrase, type Step, type Wording, worded } from '../../../../schemas/model/remedy.ts';
import { href } from '../data/route.ts';
import { useSignal } from '../data/signal.ts';
import { clock, ledger, me } from '../data/store.ts';

/** The same character is drawn differently in Chinese and Japanese, so a browser has to be told. */
export function langOf(text: string): string | undefined {
  return /[\u3040-\u30ff]/.test(text)
    ? 'ja'
    : /[\uac00-\ud7af]/.test(text)
      ? 'ko'
      : /\p{sc=Han}/u.test(text)
        ? 'zh-Hans'
        : undefined;
}

/** The record on which whoever is signed in could run this from here. A takeover's token is of no use to a page. */
export function targetOf({ op, id = '', role, command }: Step): LedgerRecord | undefined {
  const isAllowed = !role || (typeof me.value === 'object' && me.value.role === role);
  return op && op !== 'takeover' && !command && isAllowed ? ledger.value.records.get(id) : undefined;
}

export const labelOf = ({ op, args = {} }: Step): string =>
  [op, ...Object.entries(args).map(([key, value]) => `${key}=${value}`)].join(' ');

/** The dashboard's wording: an operation goes by the label of its button. */
const asButton: Wording = (step) =>
  targetOf(step) ? `${step.verb ?? ''} \`${labelOf(step)}\``.trim() : asCommand(step);

/** A message of gradline's. What stands in backticks is code. */
export function Message({ text: phrase }: { text: Phrase }): JSX.Element {
  const text = worded(phrase, asButton);
  const parts = text.split('`');
  return <span lang={langOf(text)}>{parts.map((part, at) => (at % 2 ? <code key={part}>{part}</code> : part))}</span>;
}

export function Failure({ problem }: { problem: Problem }): JSX.Element {
  return (
    <p class="failure" role="alert">
      <Message text={problem.message} />{' '}
      <span class="dim">
        <Message text={problem.wayOut} />
      </span>
    </p>
  );
}

function span(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [size, unit] =
    seconds < 90 ? [1, 's'] : seconds < 5400 ? [60, 'min'] : seconds < 129_600 ? [3600, 'h'] : [86_400, 'd'];
  return `${Math.round(seconds / size)} ${unit}`;
}

export function Ago({ at }: { at: string }): JSX.Element {
  const ms = useSignal(clock) - Date.parse(at);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {ms < 10_000 ? 'just now' : `${span(ms)} ago`}
    </time>
  );
}

function Left({ until }: { until: string }): JSX.Element {
  const ms = Date.parse(until) - useSignal(clock);
  return <span class={ms < 60_000 ? 'warn' : 'dim'}>{span(ms)} left</span>;
}

export function Holder({ record: { owner, claim } }: { record: LedgerRecord }): JSX.Element | null {
  if (!owner) return null;
  return (
    <span class="holder">
      <span class={claim ? 'who' : 'dim'} lang={langOf(owner)}>
        {owner}
      </span>{' '}
      {claim?.expires_at && <Left until={claim.expires_at} />}
    </span>
  );
}

/** A state's colour follows from what it means in its type. */
export function toneOf(typeName: string, status: string | null): string {
  const type = typesOf(ledger.value.rules).get(typeName);
  if (!type || status === null) return 'quiet';
  if (/fail|doubt|reject|denied|失败/i.test(status)) return 'bad';
  if (type.definition.satisfied.includes(status) || /^(accepted|approved)$/.test(status)) return 'good';
  return type.isHeldIn(status)
    ? 'busy'
    : status === 'paused'
      ? 'warn'
      : type.entry.includes(status)
        ? 'plain'
        : 'quiet';
}

export function Status({ record: { type, status, archived } }: { record: LedgerRecord }): JSX.Element | null {
  const label = archived ? 'archived' : status;
  return label === null ? null : (
    <span class={`status ${archived ? 'quiet' : toneOf(type, status)}`} lang={langOf(label)}>
      {label}
    </span>
  );
}

export const nameOf = ({ title, path, id }: LedgerRecord): string => title || path || id;

export function RecordLink({ id }: { id: string }): JSX.Element {
  const record = ledger.value.records.get(id);
  const page = record && builtinTypes.get(record.type)?.page;
  const name = page ? (record.key ?? id) : record ? nameOf(record) : id;
  return (
    <a href={page ? href(page, name) : href('record', id)} lang={langOf(name)}>
      {name}
    </a>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Section({
  title,
  count,
  children,
}: {
  title: string;
  count?: number;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section aria-label={title}>
      <h2>
        {title} {count ? <span class="count">{count}</span> : null}
      </h2>
      {children}
    </section>
  );
}

export function Facts({ rows }: { rows: readonly (readonly [string, ComponentChildren])[] }): JSX.Element {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt lang={langOf(name)}>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
