// Cuts a note into pieces that can be quoted: whole paragraphs under one heading, where those are not too long.
import { tokensIn } from '../../schemas/model/tokens.ts';
import { sectionsOf } from './sections.ts';

export interface Passage {
  heading: string;
  start: number;
  end: number;
}

/** Where a text may be cut, from the best place to the last resort. */
const seams = [/\r?\n[ \t]*\r?\n\s*/g, /[\r\n]+/g, /[.!?;]\s+|[。！？；]/g, /[\s，、]+/g, /.{1,40}/gsu];

/** The ends of the pieces from `start` to `end`, each within `maxTokens`, and as large as they can be. */
function cutsIn(text: string, start: number, end: number, maxTokens: number, level = 0): number[] {
  const seam = seams[level];
  if (!seam) return [end];
  const stops = [...text.slice(start, end).matchAll(seam)].map(({ 0: found, index }) => start + index + found.length);
  const cuts: number[] = [];
  let [from, tokens] = [start, 0];
  for (const stop of new Set([...stops, end])) {
    const more = tokensIn(text.slice(from, stop));
    // A heading, or a line that introduces something, stays with what follows.
    const isLeadIn = tokens < maxTokens / 8;
    if (tokens + more > maxTokens && !isLeadIn) cuts.push(from);
    tokens = tokens + more > maxTokens && !isLeadIn ? more : tokens + more;
    if (tokens > maxTokens) {
      cuts.push(...cutsIn(text, cuts.at(-1) ?? start, stop, maxTokens, level + 1));
      tokens = 0;
    }
    from = stop;
  }
  return cuts.at(-1) === end ? cuts : [...cuts, end];
}

export function passagesOf(text: string, bodyStart: number, maxTokens: number): Passage[] {
  const parts = [{ text: '', start: bodyStart }, ...sectionsOf(text, bodyStart)];
  return parts.flatMap(({ text: heading, start: first }, at) =>
    cutsIn(text, first, parts[at + 1]?.start ?? text.length, maxTokens).flatMap((cut, index, cuts) => {
      const from = cuts[index - 1] ?? first;
      const piece = text.slice(from, cut);
      const start = from + (/^\s*[\r\n]/.exec(piece)?.[0].length ?? 0);
      const end = from + piece.trimEnd().length;
      const isBareHeading =
        at > 0 && index === 0 && cuts.length === 1 && !/[\r\n].*[^\s=-]/s.test(text.slice(start, end));
      return end > start && !isBareHeading ? [{ heading, start, end }] : [];
    }),
  );
}
