import { parseTree } from 'jsonc-parser';
import type { Comment } from '../../../schemas/model/inputs.ts';
import { ownKeys } from '../../../schemas/model/record.ts';
import { foldCase, oneLine } from '../../../schemas/model/text.ts';
import { isBlank } from '../../../schemas/rules/fields.ts';
import { escapeUnprintable, renderScalar } from '../../formats/yaml-render.ts';
import { renderValue } from '../../formats/yaml-splice.ts';
import { slugOf } from '../records/new-file.ts';
import { issueSchema, type Row } from './beads-export.ts';

const blockingKinds = ['blocks', 'conditional-blocks', 'waits-for'];

export const fileNameOf = ({ issue }: Row): string => `${slugOf(issue.id)}-${slugOf(issue.title ?? '')}`;

/** The keys of a row that have no place of their own, with their values as YAML. */
function otherKeys({ json }: Row, taken: readonly string[]): [string, string][] {
  return (parseTree(json)?.children ?? []).flatMap(({ children: [name, node] = [] }): [string, string][] => {
    const key = String(name?.value);
    if (!node || node.type === 'null' || key === '_type' || Object.hasOwn(issueSchema.shape, key)) return [];
    // JSON is YAML, and as it is written it keeps the digits that a JavaScript number would lose.
    const source = escapeUnprintable(json.slice(node.offset, node.offset + node.length).replaceAll('\t', ' '));
    const free = taken.includes(foldCase(key)) ? `beads_${key}` : key;
    return [[renderScalar(free), node.type === 'string' ? renderScalar(node.value) : source]];
  });
}

function frontmatterOf(row: Row, labelsKey: string): string {
  const { id, title, status, priority, issue_type, assignee, labels, dependencies } = row.issue;
  const { created_at, created_by, updated_at, closed_at, close_reason, due_at, external_ref } = row.issue;
  const links = (dependencies ?? []).map(({ depends_on_id, type }) => ({ id: depends_on_id, type }));
  const parent = links.find(({ type }) => type === 'parent-child');
  const idsOf = (some: typeof links): string[] => [...new Set(some.map((link) => link.id))];
  const keys = {
    id,
    title: oneLine(title ?? ''),
    status: status || 'open',
    priority,
    issue_type: issue_type || 'task',
    assignee,
    depends_on: idsOf(links.filter(({ type }) => blockingKinds.includes(type))),
    parent: parent?.id,
    see: idsOf(links.filter((link) => link !== parent && !blockingKinds.includes(link.type))),
    link_types: links.filter((link) => link !== parent && link.type !== 'blocks'),
    [labelsKey]: labels,
    defer_until: row.issue.defer_until,
    created_at,
    created_by,
    updated_at,
    closed_at,
    close_reason,
    due_at,
    external_ref,
  };
  const lines = [
    ...Object.entries(keys).flatMap(([key, value]) => (isBlank(value) ? [] : [[key, renderValue(value ?? null)]])),
    ...otherKeys(row, [...Object.keys(keys), ...Object.values(ownKeys)]),
  ];
  return `---\n${lines.map(([key, value]) => `${key}: ${value}\n`).join('')}---\n`;
}

export const commentsOn = ({ issue }: Row): Comment[] =>
  (issue.comments ?? []).flatMap(({ author, created_at, text }) =>
    text?.trim() ? [{ actor: author ?? '', at: created_at ?? '', text }] : [],
  );

export function fileTextOf(row: Row, labelsKey: string): string {
  const { issue } = row;
  const comments = issue.comments?.map(
    ({ author, created_at: at, text: said }) =>
      `### ${oneLine([author, at].filter(Boolean).join(', ')) || 'Comment'}\n\n${said?.trim() ?? ''}`,
  );
  const sections = {
    Design: issue.design,
    'Acceptance criteria': issue.acceptance_criteria,
    Notes: issue.notes,
    Comments: comments?.join('\n\n'),
  };
  const body = [
    issue.description,
    ...Object.entries(sections).map(([heading, words]) => words && `## ${heading}\n\n${words}`),
  ]
    .filter(Boolean)
    .map((part) => `\n${part?.trim()}\n`);
  return frontmatterOf(row, labelsKey) + body.join('').replace(/\r\n?/g, '\n').replaceAll('\0', '');
}

/** What a row has that its file has no place for, as in `comments.id`. */
export function unkeptIn({ issue: { dependencies, comments } }: Row): string[] {
  const beyond = (list: string, items: object[] | null | undefined, kept: string[]): string[] =>
    (items ?? []).flatMap(Object.keys).flatMap((key) => (['issue_id', ...kept].includes(key) ? [] : `${list}.${key}`));
  return [
    ...beyond('dependencies', dependencies, ['depends_on_id', 'type']),
    ...beyond('comments', comments, ['author', 'text', 'created_at']),
  ];
}
