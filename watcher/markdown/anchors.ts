import Slugger from 'github-slugger';
import { foldCase } from '../../schemas/model/text.ts';
import type { Extracts, Heading, Link } from './extracts.ts';

/** Case, punctuation and spacing do not count. */
const bare = (text: string): string => foldCase(text).replace(/[\s\p{P}$+<=>^`|~]/gu, '');

/** Whether the headings hold this chain, each one below the one before. */
function hasChain(headings: readonly Heading[], [first, ...rest]: readonly string[]): boolean {
  if (first === undefined) return true;
  return headings.some(({ text, depth }, at) => {
    if (bare(text) !== first) return false;
    const end = headings.findIndex((other, index) => index > at && other.depth <= depth);
    return hasChain(headings.slice(at + 1, end < 0 ? undefined : end), rest);
  });
}

/** Whether a note has the heading or block that a link points at. */
export function hasAnchor(
  { headings, blocks }: Pick<Extracts, 'headings' | 'blocks'>,
  { anchor, style }: Pick<Link, 'anchor' | 'style'>,
): boolean {
  if (anchor.startsWith('^')) return blocks.some((id) => foldCase(id) === foldCase(anchor.slice(1)));
  if (hasChain(headings, anchor.split('#').map(bare).filter(Boolean)) || hasChain(headings, [bare(anchor)]))
    return true;
  const slugger = new Slugger();
  return style !== 'wiki' && headings.some(({ text }) => slugger.slug(text) === foldCase(anchor));
}
