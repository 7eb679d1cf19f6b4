import type { ComponentChildren, JSX } from 'preact';
import { typesOf } from '../../../../schemas/builtin/registry.ts';
import type { Problem } from '../../../../schemas/model/problem.ts';
import { type Phrase, worded } from '../../../../schemas/model/remedy.ts';
import type { Field, Value } from '../../../../schemas/model/type.ts';
import { spell } from '../../../../schemas/rules/changes.ts';
import { isDangling, itemsOf } from '../../../../schemas/rules/fields.ts';
import { ledger, recordOf } from '../data/store.ts';
import { Facts } from './page.tsx';
import { langOf, RecordLink } from './text.tsx';
import { asButton } from './ways.ts';

/** A field's value. A reference that was adopted may name no record. */
export const spelled = (field: Field | undefined, value: Value | undefined): string =>
  spell(
    itemsOf(value).map((item) =>
      field?.type === 'ref' && isDangling(item) ? `${String(item).slice(1)} (no such record)` : item,
    ),
  );

/** A text with its records named by their titles, as links. */
export function Linked({ text }: { text: string }): JSX.Element {
  const ids = new RegExp(`((?:${[...typesOf(ledger.value.rules).keys()].join('|')})-[0-9a-z]{8})`);
  const parts = text
    .split(ids)
    .map((part, at) => (at % 2 && recordOf(part) ? <RecordLink key={part + String(at)} id={part} /> : part));
  return (
    <span class="words" lang={langOf(text)}>
      {parts}
    </span>
  );
}

/** A message of gradline's. What stands in backticks is code. */
export function Message({ text }: { text: Phrase }): JSX.Element {
  const parts = worded(text, asButton).split('`');
  return (
    <span>
      {parts.map((part, at) =>
        at % 2 ? <code key={String(at)}>{part}</code> : <Linked key={String(at)} text={part} />,
      )}
    </span>
  );
}

/** The hints for a program's author, and for a terminal's flags, mean nothing here. */
function wayOutOf({ remedy, subject, wayOut }: Problem): Phrase {
  if (remedy?.role && !remedy.op && !remedy.command) return `Sign in with a ${remedy.role}'s token for that.`;
  return subject.call ? '' : wayOut;
}

export function Failure({ problem }: { problem: Problem }): JSX.Element {
  return (
    <p class="failure" role="alert">
      <Message text={problem.message} /> <Message text={wayOutOf(problem)} />
    </p>
  );
}

/** Below its first line, the reason of a failed attempt has the end of what that printed. */
export function Reason({ text, isBrief }: { text: string; isBrief?: boolean }): JSX.Element {
  const [first = '', ...rest] = text.split('\n');
  const output = rest.length > 0 && <pre class="output">{rest.join('\n')}</pre>;
  return (
    <>
      <p class={isBrief ? 'dim' : undefined}>
        <Linked text={first} />
      </p>
      {output && isBrief ? (
        <details>
          <summary class="dim">The end of its output</summary>
          {output}
        </details>
      ) : (
        output
      )}
    </>
  );
}

function shown(value: unknown): ComponentChildren {
  const words = (item: unknown): string =>
    typeof item === 'object' && item !== null
      ? 'ref' in item
        ? String(item.ref)
        : Object.values(item).map(words).join(', ')
      : String(item ?? '');
  return <Linked text={words(value) || 'nothing'} />;
}

/** An operation's arguments. */
export function Args({ args }: { args: Record<string, unknown> }): JSX.Element {
  return <Facts rows={Object.entries(args).map(([name, value]) => [name, shown(value)])} />;
}
