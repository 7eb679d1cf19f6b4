import { diffArrays } from 'diff';
import { decode } from '../system/encoding.ts';
import { lineEndOf, linesOf } from './lines.ts';

/** Two versions that differ in more lines than this count as overlapping throughout. */
const maxEditLength = 5000;

/** Puts `lines` in place of the base's lines from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

const split = (text: string): string[] => [...linesOf(text)].map(({ start, end }) => text.slice(start, end));

function hunksOf(base: string[], version: string[]): Hunk[] {
  const changes = diffArrays(base, version, { maxEditLength });
  if (!changes) return [{ start: 0, end: base.length, lines: version }];
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of changes) {
    if (added || removed) {
      const last = hunks.at(-1);
      const hunk = last?.end === at ? last : { start: at, end: at, lines: [] };
      if (hunk !== last) hunks.push(hunk);
      if (added) hunk.lines = hunk.lines.concat(value);
      else hunk.end += value.length;
    }
    if (!added) at += value.length;
  }
  return hunks;
}

/** Git also refuses changes on neighbouring lines. In prose those are separate paragraphs, items or keys. */
export function mergeText(base: string, ours: string, theirs: string): string | undefined {
  const lines = split(base);
  const hunks = [ours, theirs]
    .flatMap((side) => hunksOf(lines, split(side)))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  let merged = '';
  let last: Hunk | undefined;
  for (const hunk of hunks) {
    const isSamePlace = hunk.start === last?.start && hunk.end === last.end;
    if (isSamePlace && hunk.lines.join('') === last?.lines.join('')) continue;
    if (isSamePlace || hunk.start < (last?.end ?? 0)) return undefined;
    merged += lines.slice(last?.end ?? 0, hunk.start).join('');
    // One side took the final line end away, and the other went on after it.
    if (hunk.lines.length > 0 && /[^\r\n]$/.test(merged.slice(-1))) return undefined;
    merged += hunk.lines.join('');
    last = hunk;
  }
  return merged + lines.slice(last?.end ?? 0).join('');
}

/** `edited` has plain line ends. Each of its lines gets the end that the line in its place has in `original`. */
export function withLinesOf(original: string, edited: string, lineEnd: string): string {
  const lines = split(original);
  const plain = lines.map((line) => line.replace(/\r\n?$/, '\n'));
  for (const { start, end, lines: added } of hunksOf(plain, split(edited)).reverse())
    lines.splice(
      start,
      end - start,
      added.join('').replaceAll('\n', /\r?\n$|\r$/.exec(lines[start] ?? '')?.[0] ?? lineEnd),
    );
  return lines.join('');
}

/** Whether a version has every line of the base, in order, with whatever line ends. */
export function onlyAddsTo(base: Buffer, version: Buffer): boolean {
  const [was, now] = [decode(base), decode(version)];
  if (!('text' in was && 'text' in now)) return false;
  const bareLines = (text: string): string[] => split(text).map((line) => line.replace(/[\r\n]+$/, ''));
  return hunksOf(bareLines(was.text), bareLines(now.text)).every(({ start, end }) => start === end);
}

/** Both versions' changes to a base, in the encoding of `ours`; undefined where they overlap. */
export function mergeVersions(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if (ours.equals(base) || ours.equals(theirs)) return theirs;
  if (theirs.equals(base)) return ours;
  const [was, mine, yours] = [decode(base), decode(ours), decode(theirs)];
  if (!('text' in was && 'text' in mine && 'text' in yours)) return undefined;
  // Where one side has other line ends throughout, that is one change, and no change of every line.
  const [baseEnd, myEnd, yourEnd] = [was, mine, yours].map(({ text }) => lineEndOf(text));
  const lineEnd = myEnd === baseEnd ? yourEnd : myEnd;
  const unified = (text: string): string =>
    baseEnd === myEnd && baseEnd === yourEnd ? text : text.replace(/\r\n?|\n/g, lineEnd ?? '\n');
  const merged = mergeText(unified(was.text), unified(mine.text), unified(yours.text));
  return merged === undefined ? undefined : mine.encode(merged);
}
