// What an agent is told at the start of its work. The lines that matter most are chosen first, for as long as they fit.

import type { InputOf } from '../../../schemas/api/calls.ts';
import { approvalType } from '../../../schemas/builtin/approval/shapes.ts';
import { isSentBack, proposalType } from '../../../schemas/builtin/proposal/shapes.ts';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import { limits } from '../../../schemas/model/limits.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { oneLine, quoted } from '../../../schemas/model/text.ts';
import { tokensIn } from '../../../schemas/model/tokens.ts';
import type { Operation, Rules } from '../../../schemas/model/type.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { argumentsFor } from '../../../schemas/rules/ways.ts';
import { findRecords, lookUp } from '../store/lookup.ts';
import type { Snapshot } from '../store/store.ts';
import { briefingOf } from './briefing.ts';
import { listRecords } from './listing.ts';

const maxNext = 5;
const maxComments = 3;

/** From what an agent can least do without. */
const weights = { claims: 0, rules: 1, next: 2, handOver: 3, types: 4, aside: 5 } as const;

interface Line {
  heading: string;
  text: string;
  weight: number;
}

const rulesOfWork = [
  "In a file with a `ledger_id` the ledger owns the status, the owner and the type's fields, and an edit to them is put back. All other text is yours.",
  '`gradline claim` takes the next task and prints all that you need. End with `complete ID`, `fail ID --reason R` or `do ID OP k=v`. MCP has the same as tools.',
];
const asides = [
  'Leave what the next one should know with `gradline comment ID TEXT`. `show ID` and `tree` tell how things stand.',
  'A refusal says what to do next. Exit status 3 means that a person must approve: go on with other work.',
];

const named = ({ id, title, path }: LedgerRecord): string =>
  `${id} ${quoted(title)}${path ? ` (${oneLine(path)})` : ''}`;

function describeOperation(type: RecordType, op: string, terms: Operation): string {
  const conditions = [
    ...(argumentsFor(terms) ?? []).map((name) => `${name}=`),
    terms.needs?.includes('ticked') && 'all boxes ticked',
    ...(terms.checks ?? []).map((name) => `check ${name}`),
    terms.by && 'by someone else',
    (terms.role === 'maintainer' || type.regime(op).policy === 'approve') && 'needs a person',
  ].filter(Boolean);
  return `${op} ${terms.from.join('|')}>${terms.to}${conditions.length > 0 ? ` (${conditions.join(', ')})` : ''}`;
}

function describeType(type: RecordType): string {
  const operations = [...type.operations].map(([op, terms]) => describeOperation(type, op, terms));
  return [
    `${type.name} in ${type.definition.files[0]}, with ${[...type.governed.keys()].join(', ')}`,
    ...operations,
  ].join('; ');
}

function within(tokens: number, lines: readonly Line[]): string {
  const textOf = (chosen: ReadonlySet<Line>): string =>
    lines
      .filter((line) => chosen.has(line))
      .flatMap(({ heading, text }, at, kept) => [
        ...(heading === kept[at - 1]?.heading ? [] : [`\n## ${heading}`]),
        text,
      ])
      .join('\n')
      .trim();
  const chosen = new Set<Line>();
  for (const line of lines.toSorted((a, b) => a.weight - b.weight))
    if (tokensIn(textOf(chosen.add(line))) > tokens) chosen.delete(line);
  return textOf(chosen);
}

export async function primeText(
  snapshot: Snapshot,
  rules: Rules,
  input: InputOf<'prime'>,
  actor: string,
  now: Date,
): Promise<string> {
  const lines: Line[] = [];
  const add = (heading: string, weight: number, ...texts: string[]): unknown =>
    lines.push(...texts.map((text) => ({ heading, weight, text: text.startsWith(' ') ? text : `- ${text}` })));
  add('How to work with gradline', weights.rules, ...rulesOfWork);
  add('How to work with gradline', weights.aside, ...asides);
  if (input.root) add('How to work with gradline', weights.rules, `Paths count from ${oneLine(input.root)}`);
  const types = [...typesOf(rules).values()].filter(({ isBuiltin }) => !isBuiltin);
  add('Types and their operations', weights.types, ...types.map(describeType));

  // An MCP server that is given no name acts under this one.
  const names = [actor, `${actor}/mcp`];
  const own = input.record === undefined ? [] : [await lookUp(snapshot, input.record)];
  for (const owner of input.record === undefined ? names : []) own.push(...(await findRecords(snapshot, { owner })));
  const heading =
    input.record === undefined ? `Held by ${oneLine(actor)}` : 'You were started for this one, and for no other';
  for (const record of own
    .filter(({ claim, type }) => claim && type !== approvalType)
    .slice(0, limits.pageItems / 10)) {
    const { reason, comments } = await briefingOf(snapshot, rules, record, now);
    add(
      heading,
      weights.claims,
      `${named(record)}, ${record.status}${record.owner === actor ? '' : `, as ${record.owner}`}`,
    );
    const notes = [
      ...(reason ? [`the last reason: ${reason}`] : []),
      ...comments.slice(-maxComments).map((one) => `${one.actor}: ${one.text}`),
    ];
    add(heading, weights.handOver, ...notes.map((note) => `  - On ${record.id}, ${oneLine(note, 400)}`));
  }
  for (const proposal of await findRecords(snapshot, { type: proposalType, status: 'open' }))
    if (isSentBack(proposal) && names.includes(String(proposal.fields.maker)))
      add(
        'Sent back to you; amend or drop it',
        weights.claims,
        `${named(proposal)}: ${oneLine(String(proposal.fields.reason), 400)}`,
      );
  if (input.record === undefined) {
    const { items } = await listRecords(snapshot, rules, { ready: true, actor, limit: maxNext }, now);
    add('Ready next', weights.next, ...(items.length > 0 ? items.map(named) : ['Nothing.']));
  }
  return within(input.tokens, lines);
}
