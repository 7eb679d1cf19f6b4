import { foldCase } from '../../schemas/model/text.ts';
import { linesOf } from './lines.ts';

/** One top-level key of a YAML mapping, with all the lines of its value. */
export interface Entry {
  /** Case-folded. */
  key: string;
  line: number;
  start: number;
  /** Just past the colon. */
  valueStart: number;
  /** The end of its last line, before the line end. */
  valueEnd: number;
  end: number;
}

/** A top-level line that is neither a key nor part of a value. */
interface StrayLine {
  text: string;
  line: number;
}

export interface Mapping {
  entries: Entry[];
  strays: StrayLine[];
  /** What every key is indented by: nearly always nothing. */
  indent: string;
}

const keyPattern = /^(?:"([^"]*)"|'([^']*)'|([^\s#[\]{}"'](?:(?!:\s).){0,1000}?))[ \t]*:(?=\s|$)/;

/**
 * Splits a mapping at its top-level keys without parsing the values, so that one line of bad YAML spoils only its
 * own key. A line belongs to the key above if it is indented, is a list item, or continues an open bracket or quote.
 */
export function splitEntries(text: string, from: number, to: number, firstLine: number): Mapping {
  const entries: Entry[] = [];
  const strays: StrayLine[] = [];
  let indent: string | undefined;
  let current: Entry | undefined;
  let isOpen = false;
  let isBlockScalar = false;
  let line = firstLine - 1;
  for (const { text: whole, start, end } of linesOf(text, from, to)) {
    line++;
    const bare = whole.trim();
    const margin = /^[ \t]*/.exec(whole)?.[0] ?? '';
    const isNested = indent !== undefined && margin.length > indent.length;
    if (bare === '' || (bare.startsWith('#') && !(isNested && isBlockScalar))) continue;
    indent ??= margin;
    if (margin.length < indent.length) indent = margin;
    const isItem = /^-(\s|$)/.test(bare);
    const key = isNested || isItem ? null : keyPattern.exec(whole.slice(margin.length));
    if (key) {
      const valueStart = start + margin.length + key[0].length;
      current = {
        key: foldCase(key[1] ?? key[2] ?? key[3] ?? ''),
        line,
        start,
        valueStart,
        valueEnd: start + whole.length,
        end,
      };
      entries.push(current);
      const value = text.slice(valueStart, current.valueEnd).trim();
      isOpen = /^[[{"']/.test(value) && !/^(\[.*\]|\{.*\}|".*"|'.*')(\s+#.*)?$/.test(value);
      isBlockScalar = /^(&\S+\s+)?[|>]/.test(value);
    } else if (current && (isNested || isItem || isOpen)) {
      current.valueEnd = start + whole.length;
      current.end = end;
      isOpen &&= !/[\]}"']$/.test(bare) || isNested;
    } else {
      strays.push({ text: bare, line });
      current = undefined;
    }
  }
  return { entries, strays, indent: indent ?? '' };
}
