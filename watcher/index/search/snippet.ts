import { lineAt } from '../../formats/lines.ts';
import { densest, type Finder, type Occurrence } from './occurrences.ts';

const before = 50;
const length = 180;

export interface Snippet {
  snippet: string;
  line: number;
  /** The offsets in `snippet` of what matched. */
  matches: [number, number][];
}

function spansOf(found: readonly Occurrence[]): Snippet['matches'] {
  const spans: Snippet['matches'] = [];
  for (const { start, end } of found) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}

/**
 * The stretch of a text that holds most of what was found, and the offset that it is about. What lies before `from` is
 * shown only if nothing else matches, and then as one line, since the next may be a stamp.
 */
export function snippetOf(
  text: string,
  found: readonly Occurrence[],
  find: Finder,
  from = 0,
): Snippet & { at: number } {
  const below = found.filter(({ start }) => start >= from);
  const at = densest(below.length > 0 ? below : found, length - before).first?.start ?? from;
  const lineStart = at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;
  const end = at + text.slice(at).search(at < from ? /[\r\n]|$/ : /\n#{1,6} |$/);
  let start = Math.max(lineStart, at - before);
  if (start > lineStart) start += /^[a-z0-9]*\s|^[\udc00-\udfff]/i.exec(text.slice(start, at))?.[0].length ?? 0;
  const cut = text.slice(start, Math.min(end, start + length)).replace(/[\ud800-\udbff]$/, '');
  const snippet = `${start > lineStart ? '…' : ''}${cut.replace(/\s+/g, ' ').trim()}${start + length < end ? '…' : ''}`;
  return { snippet, line: lineAt(text, at), matches: spansOf(find(snippet)), at };
}
