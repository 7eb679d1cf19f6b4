// The links in Obsidian's canvases and bases, which are not notes and are not indexed.
import { type Node, parseTree } from 'jsonc-parser';
import { lineCounter } from '../formats/lines.ts';
import type { Link } from './extracts.ts';
import { isExternal, wikilink } from './links.ts';
import { extract } from './pipeline.ts';
import { wikilinks } from './property-links.ts';

export const isCanvas = (path: string): boolean => /\.canvas$/i.test(path);
export const isBoard = (path: string): boolean => /\.(canvas|base)$/i.test(path);

const rooted = (target: string, start: number, line: number): Link => ({
  target,
  anchor: '',
  style: 'rooted',
  line,
  start,
  end: start + target.length,
});

/** The links in a JSON string, with their offsets in the file. */
function inString(text: string, { offset, length }: Node, line: number, links: readonly Link[]): Link[] {
  if (links.length === 0) return [];
  // An escape is one character of the value.
  const places = [...text.slice(offset + 1, offset + length).matchAll(/\\u....|\\.|[\s\S]/g)].map(
    ({ index }) => offset + 1 + index,
  );
  return links.map((link) => ({ ...link, line, start: places[link.start] ?? 0, end: places[link.end] ?? 0 }));
}

function canvasLinks(text: string): Link[] {
  const lineAt = lineCounter(text);
  const members = (node: Node | undefined): Node[][] => node?.children?.map(({ children = [] }) => children) ?? [];
  const [, cards] = members(parseTree(text)).find(([key]) => key?.value === 'nodes') ?? [];
  return (cards?.children ?? []).flatMap(members).flatMap(([key, node]) => {
    if (node?.type !== 'string' || node.value === '') return [];
    if (['file', 'background'].includes(key?.value))
      return inString(text, node, lineAt(node.offset), isExternal(node.value) ? [] : [rooted(node.value, 0, 1)]);
    const body = key?.value === 'text' ? extract(node.value) : undefined;
    return inString(
      text,
      node,
      lineAt(node.offset),
      body && 'links' in body ? body.links.filter(({ target }) => target !== '') : [],
    );
  });
}

/** A name or a path in quotes, in a base's formulas and filters. */
const byName = /\b(?:link|file|hasLink|linksTo)\(\s*\\?["']([^"'\\\n[\]]+)\\?["']\s*[,)]/dg;
const byPath = /(?:\binFolder\(|\bfile\.(?:path|folder)\s*[!=]=)\s*\\?["']([^"'\\\n]+)\\?["'](?!\s*\+)/dg;

function baseLinks(text: string): Link[] {
  const lineAt = lineCounter(text);
  const found = (pattern: RegExp, make: typeof wikilink): Link[] =>
    [...text.matchAll(new RegExp(pattern, 'dg'))]
      .filter(({ 1: target = '' }) => !isExternal(target) && target !== '/')
      .map(({ 1: target = '', indices, index }) => make(target, indices?.[1]?.[0] ?? 0, lineAt(index)));
  return [...found(wikilinks, wikilink), ...found(byName, wikilink), ...found(byPath, rooted)];
}

export const boardLinks = (path: string, text: string): Link[] =>
  isCanvas(path) ? canvasLinks(text) : baseLinks(text);
