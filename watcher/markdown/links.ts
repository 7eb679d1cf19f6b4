import type { Definition, Image, Link as LinkNode, Nodes } from 'mdast';
import { showPrices } from './dollars.ts';
import { type Link, spanOf } from './extracts.ts';
import { isRelative, percentDecoded } from './resolve.ts';

export function isExternal(url: string): boolean {
  return /^([a-z][a-z0-9+.-]*:(?! )|\/\/)/i.test(url);
}

/** A wikilink from what stands between its brackets, which begins at `offset`. */
export function wikilink(inner: string, offset: number, line: number): Link {
  // In a table the pipe is written `\|`.
  const pipe = inner.indexOf('|');
  const address = pipe < 0 ? inner : inner.slice(0, inner[pipe - 1] === '\\' ? pipe - 1 : pipe);
  const hash = address.indexOf('#');
  const spelled = hash < 0 ? address : address.slice(0, hash);
  const target = spelled.trim();
  const start = offset + spelled.indexOf(target);
  return {
    target,
    anchor: hash < 0 ? '' : address.slice(hash + 1).trim(),
    style: 'wiki',
    line,
    start,
    end: start + target.length,
  };
}

/** The offsets of the path in a Markdown link's destination: without angle brackets, anchor or title. */
function destinationSpan(source: string, node: LinkNode | Image | Definition): [number, number] {
  const [start, end] = spanOf(node);
  const lastChild = node.type === 'link' ? node.children.at(-1) : undefined;
  const opening = source.indexOf(node.type === 'definition' ? ']:' : '](', lastChild ? spanOf(lastChild)[1] : start);
  if (opening < 0 || opening >= end) return [start, start];
  const rest = source.slice(opening + 2, node.type === 'definition' ? end : end - 1);
  const [, lead = '', path = ''] = /^(\s*<)([^>#]*)/.exec(rest) ?? /^(\s*)([^\s#]*)/.exec(rest) ?? [];
  return [opening + 2 + lead.length, opening + 2 + lead.length + path.length];
}

/** The link that a node makes to a file, if it makes one. */
export function linkIn(node: Nodes, source: string): Link | undefined {
  if (node.type !== 'link' && node.type !== 'image' && node.type !== 'definition') return undefined;
  const [start, end] = spanOf(node);
  const line = node.position?.start.line ?? 1;
  const opening = node.type === 'image' ? start + 1 : start;
  if (source.startsWith('[[', opening) && source.startsWith(']]', end - 2)) {
    const link = wikilink(source.slice(opening + 2, end - 2), opening + 2, line);
    return link.target.includes('://') ? undefined : link;
  }
  return node.url === '' || isExternal(node.url)
    ? undefined
    : urlLink(showPrices(node.url), destinationSpan(source, node), source, line);
}

/** The link that a relative URL makes, whose path is spelt in this span. A query, as in `a.png?raw=true`, is no part of it. */
export function urlLink(url: string, [start, end]: [number, number], source: string, line: number): Link {
  const [address = '', ...anchor] = url.split('#');
  const query = /(?<=\.\w+)\?[\w=&;%.-]*$/;
  return {
    target: percentDecoded(address.replace(query, '')),
    anchor: percentDecoded(anchor.join('#')),
    style: 'markdown',
    line,
    start,
    end: start + source.slice(start, end).replace(query, '').length,
  };
}

/** A link whose target is spelt as it is, at this offset. A `#` begins its anchor. */
export function plainLink(spelled: string, start: number, line: number): Link {
  const [target = '', ...anchor] = spelled.split('#');
  return {
    target,
    anchor: anchor.join('#'),
    style: isRelative(target) ? 'wiki' : 'rooted',
    line,
    start,
    end: start + target.length,
  };
}
