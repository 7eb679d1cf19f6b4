import type { RootContent } from 'mdast';
import { Problem } from '../../../schemas/model/problem.ts';
import { foldCase, oneLine } from '../../../schemas/model/text.ts';
import { closedBlock } from '../../formats/block.ts';
import { lineEndOf } from '../../formats/lines.ts';
import { showPrices } from '../../markdown/dollars.ts';
import { spanOf, textOf } from '../../markdown/extracts.ts';
import { parseBody } from '../../markdown/pipeline.ts';

/** An item of a list, without the items that are nested in it. */
export interface Entry {
  /** On one line, without its bullet. */
  text: string;
  /** Its indent and bullet. */
  marker: string;
  start: number;
  /** Before the line end of its last line. */
  end: number;
  hasChildren: boolean;
}

interface Block {
  node: RootContent;
  start: number;
  end: number;
  entries: Entry[];
}

export const bulletPattern = /^[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)/;

/** Two texts that differ only in case, spacing, emphasis or the final stop say the same. */
export function gist(text: string): string {
  return foldCase(text.normalize('NFKC'))
    .replace(/[*_`]/g, '')
    .replace(/\s+/g, ' ')
    .replace(/[\s.。!;]+$/, '')
    .trim();
}

function blocksOf(text: string): Block[] {
  const offset = closedBlock(text)?.bodyStart ?? 0;
  const tree = parseBody(text.slice(offset));
  if ('deepLine' in tree)
    throw new Problem('too_large', `The memory nests too deep on line ${tree.deepLine}.`, 'Flatten it.');
  const span = (node: RootContent): { start: number; end: number } => {
    const [from, to] = spanOf(node).map((at) => at + offset) as [number, number];
    const start = from - (/[ \t]*$/.exec(text.slice(Math.max(0, from - 100), from))?.[0].length ?? 0);
    return { start, end: start + text.slice(start, to).replace(/(\r\n?|\n)\s*$/, '').length };
  };
  const entriesIn = (node: RootContent): Entry[] =>
    (node.type === 'list' ? node.children : []).flatMap((item) => {
      const nested = item.children.flatMap(entriesIn);
      const { start, end: last } = span(item);
      const end = nested[0] ? start + text.slice(start, nested[0].start).trimEnd().length : last;
      const marker = bulletPattern.exec(text.slice(start, end))?.[0] ?? '';
      return [
        {
          text: oneLine(text.slice(start + marker.length, end)),
          marker: marker.replace(/(?<=\S)$/, ' '),
          start,
          end,
          hasChildren: nested.length > 0,
        },
        ...nested,
      ];
    });
  return tree.children.map((node) => ({ node, ...span(node), entries: entriesIn(node) }));
}

export function entriesOf(text: string): Entry[] {
  return blocksOf(text)
    .flatMap(({ entries }) => entries)
    .filter((entry) => entry.text !== '');
}

export function withoutEntry(text: string, { start, end }: Entry): string {
  const [head, tail] = [text.slice(0, start), text.slice(end)];
  // A file with no final line end keeps having none.
  return tail === '' ? head.replace(/(\r\n?|\n)$/, '') : head + tail.replace(/^[ \t]*(\r\n?|\n)/, '');
}

export function withEntryAs(text: string, { start, end, marker }: Entry, words: string): string {
  return text.slice(0, start) + marker + words + text.slice(end);
}

/** Adds an entry after the last one of a section, or of the file. A section that is missing is made. */
export function withEntry(text: string, words: string, section: string | undefined): string {
  const lineEnd = lineEndOf(text);
  const gap = lineEnd + lineEnd;
  const insert = (at: number, added: string): string => text.slice(0, at) + added + text.slice(at);
  const atEnd = (added: string): string =>
    text.trim() === '' ? text + added + lineEnd : insert(text.trimEnd().length, gap + added);
  let blocks = blocksOf(text);
  if (section !== undefined) {
    const at = blocks.findIndex(
      ({ node }) => node.type === 'heading' && gist(showPrices(textOf(node))) === gist(section),
    );
    if (at < 0) return atEnd(`## ${section}${gap}- ${words}`);
    const next = blocks.findIndex(({ node }, index) => index > at && node.type === 'heading');
    blocks = blocks.slice(at, next < 0 ? undefined : next);
  }
  const list = blocks.findLast(({ entries }) => entries.length > 0);
  const count = list?.node.type === 'list' ? list.node.children.length : 0;
  if (list)
    return insert(
      list.end,
      lineEnd + list.entries[0]?.marker.replace(/\d+/, (first) => String(Number(first) + count)) + words,
    );
  const block = blocks.at(-1);
  return block ? insert(block.end, `${gap}- ${words}`) : atEnd(`- ${words}`);
}
