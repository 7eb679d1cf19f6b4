import * as z from 'zod';
import { foldCase, oneLine } from '../../../schemas/model/text.ts';
import type { Written } from '../../formats/format.ts';
import { frontmatter } from '../../formats/frontmatter.ts';
import { slugOf } from '../records/new-file.ts';

const text = z.string().nullish();
const issueSchema = z.object({
  id: z.string().trim().min(1).max(200),
  title: z.string().default(''),
  status: text,
  priority: z
    .union([
      z.int(),
      z
        .string()
        .regex(/^p?\d$/i)
        .transform((typed) => Number(typed.slice(-1))),
    ])
    .nullish(),
  issue_type: text,
  assignee: text,
  labels: z.array(z.string()).nullish(),
  dependencies: z
    .array(
      z.union([
        z.string().transform((id) => ({ depends_on_id: id, type: 'blocks' })),
        z.object({ depends_on_id: z.string(), type: z.string().default('blocks') }),
      ]),
    )
    .nullish(),
  comments: z.array(z.object({ author: text, text, created_at: text })).nullish(),
  description: text,
  design: text,
  acceptance_criteria: text,
  notes: text,
  created_at: text,
  created_by: text,
  closed_at: text,
  close_reason: text,
  due_at: text,
  external_ref: text,
});
export type Issue = z.infer<typeof issueSchema>;

const blockingKinds = ['blocks', 'conditional-blocks', 'waits-for'];

/** The issues of an `issues.jsonl`. Where an id comes twice, the later row stands. */
export function readIssues(lines: string): {
  issues: Issue[];
  skipped: number;
  bad: { line: number; message: string }[];
} {
  const issues = new Map<string, Issue>();
  const bad: { line: number; message: string }[] = [];
  let skipped = 0;
  for (const [at, line] of lines.split(/\r\n?|\n/).entries()) {
    if (line.trim() === '') continue;
    try {
      const row = JSON.parse(line.trim());
      const { data: issue, error } = issueSchema.safeParse(row);
      const [fault] = error?.issues ?? [];
      if ((row?._type ?? 'issue') !== 'issue' || row?.status === 'tombstone') skipped++;
      else if (issue) issues.set(foldCase(issue.id), issue);
      else bad.push({ line: at + 1, message: `${fault?.path.join('.')}: ${fault?.message}` });
    } catch (error) {
      bad.push({ line: at + 1, message: `It is not JSON: ${oneLine((error as Error).message, 100)}` });
    }
  }
  return { issues: [...issues.values()], skipped, bad };
}

export const fileNameOf = ({ id, title }: Issue): string => `${slugOf(id)}-${slugOf(title)}`;

export function fileTextOf(issue: Issue): string {
  const linked = (isWanted: (kind: string) => boolean): string[] => [
    ...new Set(issue.dependencies?.filter(({ type }) => isWanted(type)).map(({ depends_on_id }) => depends_on_id)),
  ];
  const { id, priority, assignee, created_at, created_by, closed_at, close_reason, due_at, external_ref } = issue;
  const keys = {
    id,
    title: oneLine(issue.title),
    status: issue.status || 'open',
    priority,
    issue_type: issue.issue_type || 'task',
    assignee,
    depends_on: linked((kind) => blockingKinds.includes(kind)),
    parent: linked((kind) => kind === 'parent-child')[0],
    see: linked((kind) => ![...blockingKinds, 'parent-child'].includes(kind)),
    tags: issue.labels,
    created_at,
    created_by,
    closed_at,
    close_reason,
    due_at,
    external_ref,
  };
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
  const patch = new Map(Object.entries(keys).map(([key, value]): [string, Written] => [key, value ?? null]));
  return frontmatter.splice('', patch) + body.join('').replace(/\r\n?/g, '\n').replaceAll('\0', '');
}
