import type { MemoryOp } from '../../../schemas/api/memory-calls.ts';
import type { Settings } from '../../../schemas/model/config.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { countOf, foldCase, listOf, oneLine, quoted } from '../../../schemas/model/text.ts';
import { readDate } from '../../../schemas/rules/dates.ts';
import { suggestion } from '../../../schemas/rules/nearest.ts';
import { extract } from '../../markdown/pipeline.ts';
import { bulletPattern, type Entry, entriesOf, gist, withEntry, withEntryAs, withoutEntry } from './entries.ts';

type Policy = Settings['memory'];

const dateLike =
  /(?<![\w./-])(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})(?![\d/]|[.-]\w)|\d{4} ?年 ?\d\d? ?月 ?\d\d? ?[日号]|\b(\d\d?(st|nd|rd|th)? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?( \d\d?(st|nd|rd|th)?,?)? (19|20)\d\d\b/gi;

export const sizeOf = (text: string): number => [...text.replace(/\r\n/g, '\n')].length;

/** A line break would begin another entry, or a heading. */
const wordsOf = (text: string): string => oneLine(text).replace(bulletPattern, '');

function entryNamed(text: string, old: string): Entry {
  const wanted = gist(wordsOf(old));
  const entries = entriesOf(text);
  const exact = entries.filter((entry) => gist(entry.text) === wanted);
  // Of identical entries any will do, or a duplicate could never be removed.
  const found =
    exact.length > 0 ? exact.slice(-1) : entries.filter((entry) => wanted !== '' && gist(entry.text).includes(wanted));
  if (found.length === 1 && found[0]) return found[0];
  if (found.length === 0)
    throw new Problem(
      'not_found',
      `No entry has ${quoted(old)}.`,
      'Read the file again, and quote a part of the entry.',
    );
  const texts = found.map((entry) => entry.text);
  throw new Problem(
    'ambiguous_ref',
    `${quoted(old)} is in ${found.length} entries: ${listOf(texts.slice(0, 5).map(quoted), 'and')}.`,
    'Quote more of the one that you mean.',
    { entries: texts },
  );
}

function checkDates(words: string, { dated }: Policy): void {
  // In code, links, addresses and versions, what looks like a date is a name.
  const prose = words.replace(
    /`[^`]*`|\[\[.*?\]\]|\]\(.*?\)|\w+:\/\/\S+|(version|release|版本) ?[\d.]+|\b\d{4}\.(\d\.\d+|\d+\.\d)\b/gi,
    ' ',
  );
  const dates = [...prose.matchAll(dateLike)].map(([found]) => found);
  for (const typed of dates) {
    const reading = readDate(typed);
    // A month with its year, or a version such as 2024.13.1, is no day.
    if ('fault' in reading && reading.fault === 'invalid' && /[a-z.]/i.test(typed)) continue;
    if ('value' in reading && reading.value === typed) continue;
    const hint = 'value' in reading ? `Write ${reading.value}.` : 'Write a real day as YYYY-MM-DD.';
    throw new Problem('invalid_value', `${quoted(typed)} is not a date in the form YYYY-MM-DD.`, hint);
  }
  if (dated && !dates.some((typed) => /^\d{4}-/.test(typed)))
    throw new Problem(
      'invalid_value',
      `${quoted(words)} has no date, and memory.dated asks for one.`,
      'Begin it with a day, as YYYY-MM-DD.',
    );
}

function checkTags(words: string, { tags: allowed }: Policy): void {
  const found = allowed && extract(`- ${words}`);
  if (!allowed || !found || 'deepLine' in found) return;
  const known = allowed.map((tag) => foldCase(tag.replace(/^#/, '')));
  const stray = found.tags.find((tag) => !known.some((name) => `${foldCase(tag)}/`.startsWith(`${name}/`)));
  if (stray === undefined) return;
  const hint =
    known.length > 0
      ? `Use ${listOf(known.map((tag) => `#${tag}`))}, or add it to memory.tags.`
      : 'Leave it out, or add it to memory.tags.';
  throw new Problem('invalid_value', `#${stray} is not an allowed tag.${suggestion(stray, known)}`, hint);
}

function checkNew(words: string, entries: readonly Entry[], agents: ReadonlySet<string>, policy: Policy): void {
  const copies = entries.filter((entry) => gist(entry.text) === gist(words));
  if (copies.length > 1)
    throw new Problem(
      'already_exists',
      `The memory already has ${quoted(words)}.`,
      'Leave it out, or replace that entry.',
    );
  if (copies.length > 0 && agents.has(gist(words)))
    throw new Problem(
      'already_exists',
      `AGENTS.md already says ${quoted(words)}.`,
      'Leave it out: agents read that file anyway.',
    );
  if (copies.length === 0) return;
  checkDates(words, policy);
  checkTags(words, policy);
}

/** A file that is over its budget already may still be made smaller. */
function checkBudget(before: string, after: string, { budget }: Policy): void {
  const over = sizeOf(after) - budget;
  if (over <= 0 || sizeOf(after) < sizeOf(before)) return;
  const entries = entriesOf(before)
    .map(({ text }) => text)
    .sort((a, b) => b.length - a.length);
  const detail = `The memory would be ${countOf(over, 'character')} over its budget of ${budget}.`;
  throw new Problem(
    'over_budget',
    detail,
    'In the same batch, merge entries with replace and remove. They are listed longest first.',
    { entries },
  );
}

/**
 * The text after a batch. Throws the Problem that refuses it. Only what the batch writes is judged, and on the end
 * result: what people typed stands as it is, and one batch can make room and add.
 */
export function draftMemory(before: string, ops: readonly MemoryOp[], agentsText: string, policy: Policy): string {
  const step = <T>(at: number, work: () => T): T => {
    const result = attempt(work);
    if (!(result instanceof Problem)) return result;
    const detail = `Item ${at + 1} (${ops[at]?.op}): ${result.message} Nothing was changed.`;
    throw new Problem(result.code, detail, result.wayOut, result.subject);
  };
  const apply = (text: string, op: MemoryOp): string => {
    if (op.op === 'remove') {
      const entry = entryNamed(text, op.old);
      if (!entry.hasChildren) return withoutEntry(text, entry);
      throw new Problem(
        'invalid_value',
        `${quoted(entry.text)} has entries below it.`,
        'Remove those first, in the same batch.',
      );
    }
    const words = wordsOf(op.text);
    const next =
      op.op === 'add'
        ? withEntry(text, words, op.section && oneLine(op.section).replace(/^#+ /, ''))
        : withEntryAs(text, entryNamed(text, op.old), words);
    if (entriesOf(next).some((entry) => entry.text === words)) return next;
    throw new Problem(
      'invalid_value',
      `${quoted(op.text)} would not read back as an entry.`,
      'Begin it with a word, and close any open code block in the file.',
    );
  };
  const after = ops.reduce((text, op, at) => step(at, () => apply(text, op)), before);
  const entries = entriesOf(after);
  const agents = new Set(
    [...agentsText.split(/\r\n?|\n/).map(wordsOf), ...entriesOf(agentsText).map(({ text }) => text)].map(gist),
  );
  for (const [at, op] of ops.entries())
    if (op.op !== 'remove') step(at, () => checkNew(wordsOf(op.text), entries, agents, policy));
  checkBudget(before, after, policy);
  return after;
}
