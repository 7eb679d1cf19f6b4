// STATE.md, as people keep it for a job: sections under headings, and no frontmatter.

import { counterSeparator, jobParts } from '../../schemas/builtin/job/parts.ts';
import { receiptHeadings } from '../../schemas/builtin/job/receipt.ts';
import { pushTo } from '../../schemas/model/collections.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { ownKeys, stampKeys } from '../../schemas/model/record.ts';
import type { Value } from '../../schemas/model/type.ts';
import { type Cell, type Format, itemsIn, type Patch, type Reading, textOfItem } from './format.ts';
import { conflictFault } from './frontmatter.ts';
import { lineEndOf, linesOf } from './lines.ts';

const headings = {
  run: ['Current Run', /^current run\b/i],
  counters: [jobParts.counters, /^progress\b/i],
  lessons: ['Lessons Learned', /^lessons learn(ed|t)\b/i],
  keys: [jobParts.keys, /^idempotency keys\b/i],
  receipt: [jobParts.receipt, /^(change receipt\b|变更收据)/i],
} as const;
export type SectionName = keyof typeof headings;
const sectionOrder = Object.keys(headings) as SectionName[];

const runParts: readonly string[] = [jobParts.lastRun, jobParts.status, jobParts.batch];
const listParts: Record<string, SectionName> = {
  [jobParts.counters]: 'counters',
  [jobParts.keys]: 'keys',
  [jobParts.receipt]: 'receipt',
};

const bullet = /^ {0,1}[-*+][ \t\u00a0\u3000]+(\S.*?)\s*$/;
/** Stands in a bullet that has no value yet. */
const nothing = '-';

interface Row {
  text: string;
  end: string;
  /** Inside a code fence or a comment of several lines, where nothing counts. */
  isQuoted: boolean;
}

const cellsOf = (text: string): string[] =>
  text
    .trim()
    .replace(/^\||(?<!\\)\|$/g, '')
    .split(/(?<!\\)\|/);
const labelled = (label: string): RegExp =>
  new RegExp(
    `^(\\s*(?:[-*+]\\s+)?\\*{0,2}${label}(?:\\*{0,2}\\s*[:：]|[:：]\\*{0,2})\\*{0,2}[ \\t]*)(.*?)(\\s*(?:<!--.*)?)$`,
    'i',
  );
const commentOf = (key: string): RegExp => new RegExp(`^<!--\\s*${key}:\\s*(.*?)\\s*-->\\s*$`);

/** A STATE.md, line by line. Lines that are not its own are never touched. */
export class StateFile {
  private rows: Row[] = [];
  private readonly lineEnd: string;

  constructor(text: string) {
    this.lineEnd = lineEndOf(text);
    let closer: RegExp | undefined;
    for (const line of linesOf(text)) {
      const fence = /^ {0,3}(```|~~~)/.exec(line.text)?.[1];
      const opener = fence ? new RegExp(`^ {0,3}${fence}`) : /^<!--(?!.*-->)/.test(line.text) ? /-->/ : undefined;
      this.rows.push({
        text: line.text,
        end: text.slice(line.start + line.text.length, line.end),
        isQuoted: Boolean(closer ?? opener),
      });
      closer = closer ? (closer.test(line.text) ? undefined : closer) : opener;
    }
  }

  toString(): string {
    return this.rows.map(({ text, end }) => text + end).join('');
  }

  private find(pattern: RegExp, among: number[] = [...this.rows.keys()]): number[] {
    return among.filter((at) => !this.rows[at]?.isQuoted && pattern.test(this.textAt(at)));
  }

  private textAt(at: number): string {
    return this.rows[at]?.text ?? '';
  }

  /** The rows of the headings of this name. */
  headingsOf(name: SectionName): number[] {
    return this.find(/^## /).filter((at) => headings[name][1].test(this.textAt(at).replace(/^##[^\p{L}]*/u, '')));
  }

  /** The rows below a heading, up to the next of any level. Of several receipts, the last is the job's. */
  private bodyOf(name: SectionName): number[] {
    const start = this.headingsOf(name).at(name === 'receipt' ? -1 : 0);
    if (start === undefined) return [];
    const end = this.find(name === 'lessons' ? /^##? / : /^#+ /).find((at) => at > start) ?? this.rows.length;
    return Array.from({ length: end - start - 1 }, (_, index) => start + 1 + index);
  }

  /** A section's items with their rows: its bullets, or the rows of its table below the header. */
  items(name: SectionName): { at: number; value: string }[] {
    const body = this.bodyOf(name);
    if (name !== 'counters')
      return this.find(bullet, body).map((at) => ({ at, value: bullet.exec(this.textAt(at))?.[1] ?? '' }));
    const rule = this.tableRule();
    const rows = rule === undefined ? [] : body.filter((at) => at > rule);
    const end = rows.findIndex((at) => !this.textAt(at).includes('|'));
    return rows.slice(0, end < 0 ? undefined : end).map((at) => ({
      at,
      value: cellsOf(this.textAt(at))
        .slice(0, 2)
        .map((cell) => cell.trim())
        .join(counterSeparator)
        .trim(),
    }));
  }

  private tableRule(): number | undefined {
    return this.find(/^[\s|:]*-[\s:-]*\|[\s|:-]*$/, this.bodyOf('counters'))[0];
  }

  /** The rows that say a key, of which there should be one. */
  rowsOf(key: string): number[] {
    return stampKeys.includes(key)
      ? this.find(commentOf(key))
      : runParts.includes(key)
        ? this.find(labelled(key), this.bodyOf('run'))
        : [];
  }

  cell(key: string): Cell | undefined {
    const section = Object.hasOwn(listParts, key) ? listParts[key] : undefined;
    if (section) {
      const [heading] = this.headingsOf(section);
      return heading === undefined
        ? undefined
        : { raw: this.items(section).map(({ value }) => value), line: heading + 1 };
    }
    const [at] = this.rowsOf(key);
    if (at === undefined) return undefined;
    const raw = stampKeys.includes(key)
      ? commentOf(key).exec(this.textAt(at))?.[1]?.replaceAll('--&gt;', '-->')
      : labelled(key)
          .exec(this.textAt(at))?.[2]
          ?.replace(/^`(\w+)`$/, '$1');
    return { raw: raw === nothing ? null : raw, line: at + 1 };
  }

  private insert(at: number, texts: readonly string[]): void {
    const last = this.rows.at(-1);
    const isAtOpenEnd = at >= this.rows.length && last?.end === '' && texts.length > 0;
    if (isAtOpenEnd) last.end = this.lineEnd;
    const added = texts.map((text, index) => ({
      text,
      end: isAtOpenEnd && index === texts.length - 1 ? '' : this.lineEnd,
      isQuoted: false,
    }));
    this.rows = [...this.rows.slice(0, at), ...added, ...this.rows.slice(at)];
  }

  /** Where a section's next line goes. A missing section is made first, in its usual place. */
  private endOf(name: SectionName, heading: string = headings[name][0]): number {
    if (this.headingsOf(name).length === 0) {
      const [before] = sectionOrder.slice(sectionOrder.indexOf(name) + 1).flatMap((later) => this.headingsOf(later));
      const at = before ?? this.rows.length;
      this.insert(at, [
        ...(at > 0 && this.textAt(at - 1).trim() !== '' ? [''] : []),
        `## ${heading}`,
        ...(before === undefined ? [] : ['']),
      ]);
    }
    return (this.bodyOf(name).findLast((at) => this.textAt(at).trim() !== '') ?? this.headingsOf(name).at(-1) ?? 0) + 1;
  }

  private setLine(key: string, value: string | undefined): void {
    const [at] = this.rowsOf(key);
    const row = at === undefined ? undefined : this.rows[at];
    if (stampKeys.includes(key)) {
      const text = `<!-- ${key}: ${value?.replaceAll('-->', '--&gt;')} -->`;
      const above = Math.max(this.find(/^# /)[0] ?? -1, ...stampKeys.flatMap((other) => this.rowsOf(other)));
      if (value === undefined) this.rows = this.rows.filter((other) => other !== row);
      else if (row) row.text = text;
      else this.insert(above + 1, [text]);
    } else if (row)
      row.text = row.text.replace(
        labelled(key),
        (_, lead: string, _old, tail: string) => `${lead.replace(/(?<=[:*])$/, ' ')}${value ?? nothing}${tail}`,
      );
    else {
      const siblings = runParts.flatMap((part) => this.rowsOf(part));
      this.insert(siblings.length > 0 ? Math.max(...siblings) + 1 : this.endOf('run'), [
        `- **${key}**: ${value ?? nothing}`,
      ]);
    }
  }

  /** A counter's row with its new figure, and its padding and further columns as they were. */
  private counterRow(value: string, old: readonly { at: number; value: string }[]): string {
    const split = (item: string): string[] => `${item} `.split(counterSeparator).map((part) => part.trim());
    const [name, figure = ''] = split(value);
    const row = old.find((item) => split(item.value)[0] === name);
    if (!row) return `| ${name} | ${figure} |`;
    return this.textAt(row.at).replace(
      /^(\s*\|?(?:\\\||[^|])*\| ?)(\s*?)((?:\\\||[^|])*?)(\s*(?:\||$))/,
      (_, lead: string, pad: string, _old, tail: string) => lead + pad + figure + tail,
    );
  }

  private setItems(name: SectionName, values: readonly string[]): void {
    const isChinese = name === 'receipt' && /^\p{sc=Han}/u.test(values[0] ?? '');
    const end = this.endOf(name, isChinese ? receiptHeadings.zh : undefined);
    const heading = this.rows[this.headingsOf(name).at(-1) ?? -1];
    if (
      name === 'receipt' &&
      heading &&
      values.length > 0 &&
      Object.values(receiptHeadings).some((text) => heading.text === `## ${text}`)
    ) {
      heading.text = `## ${receiptHeadings[isChinese ? 'zh' : 'en']}`;
    }
    if (name === 'counters' && this.tableRule() === undefined)
      this.insert(end, ['', '| Metric | Value |', '|---|---|']);
    const old = this.items(name);
    const kept = new Map<string, number[]>();
    for (const { at, value } of old) pushTo(kept, value, at);
    // Each item that stays keeps its row. A new one goes after the item before it.
    let after = (old[0]?.at ?? (name === 'counters' ? (this.tableRule() ?? 0) + 1 : end)) - 1;
    const added = new Map<number, string[]>();
    const dropped = new Set(old.map(({ at }) => at));
    for (const value of values) {
      const at = kept.get(value)?.find((row) => row > after);
      if (at === undefined) pushTo(added, after, name === 'counters' ? this.counterRow(value, old) : `- ${value}`);
      else dropped.delete(at);
      after = at ?? after;
    }
    const gone = new Set([...dropped].map((at) => this.rows[at]));
    for (const [at, texts] of [...added].reverse()) this.insert(at + 1, texts);
    this.rows = this.rows.filter((row) => !gone.has(row));
  }

  set(key: string, value: Value): void {
    const section = Object.hasOwn(listParts, key) ? listParts[key] : undefined;
    const values = itemsIn(value).map(String);
    if (section && (values.length > 0 || this.cell(key))) this.setItems(section, values);
    else if (runParts.includes(key) || stampKeys.includes(key)) this.setLine(key, values[0]);
  }

  addLesson(text: string): void {
    this.insert(this.endOf('lessons'), [`- ${text}`]);
  }

  /** Each lesson with the lines that continue it. */
  lessons(): string[] {
    const body = this.bodyOf('lessons').map((at) => this.textAt(at));
    return body
      .join('\n')
      .split(/^[-*+] +|\n\n(?=\S)/m)
      .map((lesson) => lesson.trim())
      .filter(Boolean);
  }

  /** Something said twice, so that it is not clear which counts. */
  fault(): Fault | undefined {
    const sections = (['run', 'counters', 'keys'] as const).map((name): [string, number[]] => [
      headings[name][0],
      this.headingsOf(name),
    ]);
    const [name, rows] =
      [...sections, ...[...runParts, ...stampKeys].map((key): [string, number[]] => [key, this.rowsOf(key)])].find(
        ([, found]) => found.length > 1,
      ) ?? [];
    if (!rows) return undefined;
    const message = `${name} is repeated, on lines ${rows.map((at) => at + 1).join(' and ')}. Keep one.`;
    return faultOf('repeated_key', message, { line: (rows[1] ?? 0) + 1, about: name });
  }
}

export function newStateText(name: string): string {
  const run = runParts.map((part) => `- **${part}**: ${part === jobParts.status ? 'idle' : nothing}\n`).join('');
  return `# STATE: ${name}\n\n## Current Run\n${run}\n## Progress\n\n| Metric | Value |\n|---|---|\n\n## Lessons Learned\n\n## Idempotency Keys\n`;
}

function read(text: string): Reading {
  const file = new StateFile(text);
  const comment = (key: string): string | undefined => String(file.cell(key)?.raw ?? '') || undefined;
  return {
    stamp: { id: comment(ownKeys.id), rev: comment(ownKeys.rev), line: file.cell(ownKeys.id)?.line ?? 1 },
    request: undefined,
    notice: comment(ownKeys.notice),
    title: /^# +(.+)/m.exec(text)?.[1],
    cell: (key) => file.cell(key),
    fault: () => conflictFault(text) ?? file.fault(),
  };
}

function splice(text: string, patch: Patch): string {
  const file = new StateFile(text);
  for (const [key, value] of patch) file.set(key, Array.isArray(value) ? value.map(textOfItem) : value);
  return String(file);
}

export const stateFile: Format = {
  read,
  splice,
  transplant(text: string, donor: string, keys: readonly string[]): string {
    const source = new StateFile(donor);
    return splice(text, new Map(keys.map((key) => [key, (source.cell(key)?.raw ?? null) as Value])));
  },
};
