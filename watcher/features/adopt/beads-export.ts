import { type ParseError, parseTree } from 'jsonc-parser';
import * as z from 'zod';
import { foldCase, oneLine, quoted } from '../../../schemas/model/text.ts';
import { lineCounter } from '../../formats/lines.ts';
import { type Specimen, wordsUnder } from './specimens.ts';

const text = z.string().nullish();

/** What gets a place of its own in an issue's file. */
export const issueSchema = z.object({
  id: z.string().trim().min(1).max(200),
  title: text,
  status: text,
  priority: z
    .union(
      [
        z.int(),
        z
          .string()
          .regex(/^p?\d$/i)
          .transform((typed) => Number(typed.slice(-1))),
      ],
      'expected a whole number, or P0 to P4',
    )
    .nullish(),
  issue_type: text,
  assignee: text,
  labels: z.array(z.string()).nullish(),
  dependencies: z
    .array(
      z.union([
        z.string().transform((id) => ({ depends_on_id: id, type: 'blocks' })),
        z.looseObject({ depends_on_id: z.string(), type: z.string().trim().toLowerCase().default('blocks') }),
      ]),
    )
    .nullish(),
  comments: z.array(z.looseObject({ author: text, text, created_at: text })).nullish(),
  description: text,
  design: text,
  acceptance_criteria: text,
  notes: text,
  created_at: text,
  created_by: text,
  updated_at: text,
  closed_at: text,
  close_reason: text,
  due_at: text,
  defer_until: text,
  external_ref: text,
});

export interface Row {
  line: number;
  /** The row as it is written. */
  json: string;
  issue: z.infer<typeof issueSchema>;
  isDeleted: boolean;
  /** In milliseconds; NaN if the row does not say. */
  changedAt: number;
}

interface LineRemark {
  line: number;
  message: string;
}

export interface Export {
  /** One for each id. */
  rows: Row[];
  skipped: number;
  unused: LineRemark[];
  bad: LineRemark[];
}

/** Undefined for a row of another kind. Throws what is wrong with it. */
function rowOf(json: string, line: number): Row | undefined {
  const value = JSON.parse(json);
  if ((value?._type ?? 'issue') !== 'issue') return undefined;
  const issue = issueSchema.parse(value);
  const isDeleted = issue.status === 'tombstone';
  const changedAt = Date.parse((isDeleted && value.deleted_at) || (issue.updated_at ?? issue.created_at));
  return { line, json, issue, isDeleted, changedAt };
}

/** The rows with their lines. `bd export` writes one on each line, and `bd list --json` one list. */
function sourcesIn(text: string): [line: number, json: string][] {
  const errors: ParseError[] = [];
  const list = /^\s*\[/.test(text) ? parseTree(text, errors) : undefined;
  if (!list || errors.length > 0) return text.split(/\r\n?|\n/).map((line, at) => [at + 1, line.trim()]);
  const lineAt = lineCounter(text);
  return (list.children ?? []).map(({ offset, length }) => [
    lineAt(offset),
    text.slice(offset, offset + length).replace(/[\r\n]\s*/g, ''),
  ]);
}

function causeOf(error: unknown): string {
  const [fault] = error instanceof z.ZodError ? error.issues : [];
  return fault
    ? `${fault.path.join('.') || 'It is no issue'}: ${fault.message}`
    : `It is not JSON: ${oneLine((error as Error).message, 100)}`;
}

/** Reads an `issues.jsonl`. A merge can leave an id there twice: the newer row stands, and of two as new, the later. */
export function readExport(lines: string): Export {
  const newest = new Map<string, Row>();
  const losers: Row[] = [];
  const bad: LineRemark[] = [];
  let skipped = 0;
  for (const [line, json] of sourcesIn(lines)) {
    if (json === '') continue;
    try {
      const row = rowOf(json, line);
      if (!row || row.isDeleted) skipped++;
      if (!row) continue;
      const rival = newest.get(foldCase(row.issue.id));
      const isOlder = rival !== undefined && row.changedAt < rival.changedAt;
      if (!isOlder) newest.set(foldCase(row.issue.id), row);
      if (rival) losers.push(isOlder ? row : rival);
    } catch (error) {
      bad.push({ line, message: causeOf(error) });
    }
  }
  const unused = losers.map(({ line, issue }) => {
    const winner = newest.get(foldCase(issue.id));
    const outcome = winner?.isDeleted ? 'deletes it' : 'has the same id, and stands';
    return { line, message: `${issue.id} ${quoted(issue.title ?? '')}: line ${winner?.line} ${outcome}.` };
  });
  return { rows: [...newest.values()], skipped, unused, bad };
}

/** What must be said of a row whose issue was imported earlier, if beads has changed it since. */
export function whyNotTaken(
  { line, issue, isDeleted, changedAt }: Row,
  file: Specimen | undefined,
): LineRemark | undefined {
  const [importedAt = ''] = wordsUnder(file?.reading, 'updated_at');
  if (!file || !(isDeleted || changedAt > Date.parse(importedAt))) return undefined;
  const message = `${issue.id} was ${isDeleted ? 'deleted' : 'changed'} in beads after it was imported. ${file.path} is left as it is.`;
  return { line, message };
}
