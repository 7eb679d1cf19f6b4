import type { Root } from 'mdast';
import { lineCounter } from '../formats/lines.ts';
import { applyEdits, type Edit } from '../formats/yaml-splice.ts';
import { type Extracts, type Link, spanOf, walk } from './extracts.ts';
import { isExternal, linkIn, plainLink, urlLink } from './links.ts';

const blanked = (text: string): string => text.replace(/[^\r\n]/g, ' ');
const notMarkup = /<!--[\s\S]*?(-->|$)|(?<=<(script|style|textarea)\b[^<>]*>)[\s\S]*?(<\/\2|$)/gi;
const openingTag = /<[a-z][\w-]*\s(?:"[^"]*"|'[^']*'|[^<>"']){0,2000}>/gi;
const attribute = /\s([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/dg;
const entities: Record<string, string> = { '&amp;': '&', '&quot;': '"', '&#39;': "'", '&apos;': "'" };

/** A site's own addresses, such as `/about/`, name no file. */
const namesFile = (url: string): boolean =>
  !isExternal(url) && !/\{[{%]/.test(url) && /^\.\.?\/|^[^#?]*\.\w+([#?]|$)/.test(url);

/** The files that the attributes in a stretch of HTML name. */
function htmlLinks(source: string, [from, to]: [number, number], firstLine: number): Link[] {
  const html = source.slice(from, to).replace(notMarkup, blanked);
  const lineAt = lineCounter(html, firstLine);
  return [...html.matchAll(openingTag)].flatMap((tag) =>
    [...tag[0].matchAll(attribute)].flatMap((match) => {
      const group = [2, 3, 4].find((at) => match[at] !== undefined) ?? 2;
      const [name = '', value = '', offset = 0] = [match[1], match[group], match.indices?.[group]?.[0]];
      if (!/^(href|src|srcset|poster|data)$/i.test(name)) return [];
      const urls = value.matchAll(name.toLowerCase() === 'srcset' ? /(?<=^\s*|,\s*)[^\s,]+/g : /\S(.*\S)?/g);
      return [...urls]
        .filter(([url]) => namesFile(url) && !value.startsWith('data:'))
        .map(({ 0: url, index }) => {
          const at = tag.index + offset + index;
          const decoded = url.replace(/&#?\w+;/g, (entity) => entities[entity] ?? entity);
          const end = at + url.search(/(?<!&)#|$/);
          return urlLink(decoded, [from + at, from + end], source, lineAt(at));
        });
    }),
  );
}

/** In each, the first group is the path. */
const siteTags = [
  /\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?["`]?\/?((?<=["`/])[^"`\n]{1,500}|[^\s"`<>%]{1,500})["`]?[^{}\n]{0,200}[>%]\}\}/dg, // Hugo
  /\{\{[<%]\s*figure\s[^{}]*?\bsrc="\/?([^"\n]+\.\w+)"/dg,
  /\{%-?\s*(?:link|post_url)\s+\/?([^{}%\n]*[^\s{}%-])\s*-?%\}/dg, // Jekyll
  /\{\{\s*["']\/?([^"'\n]+\.(?!html)\w+)["']\s*\|\s*(?:relative|absolute)_url\s*\}\}/dg,
  /\{\{\s*site\.baseurl\s*\}\}\/([^\s"'()<>{}]+\.(?!html)\w+)/dg,
];

/** The links that a static site's generator makes. */
function siteLinks(prose: string): Link[] {
  const lineAt = lineCounter(prose);
  return siteTags
    .flatMap((tag) => [...prose.matchAll(tag)])
    .filter(({ 1: path = '' }) => !isExternal(path))
    .map(({ 1: path = '', indices, index }) => plainLink(path, indices?.[1]?.[0] ?? 0, lineAt(index)));
}

/** Every link to a file. Code and math have none, and HTML only those in its attributes. */
export function extractLinks(tree: Root, source: string): Pick<Extracts, 'links'> {
  const hasTags = /\{[{%]/.test(source);
  const links: Link[] = [];
  const hidden: Edit[] = [];
  walk(tree, (node): undefined => {
    const link = linkIn(node, source);
    if (link && !(link.style === 'markdown' && /^\{[{%]/.test(link.target))) links.push(link);
    if (node.type === 'html')
      for (const found of htmlLinks(source, spanOf(node), node.position?.start.line ?? 1)) links.push(found);
    if (!hasTags || !['code', 'inlineCode', 'math', 'inlineMath'].includes(node.type)) return;
    const [start, end] = spanOf(node);
    hidden.push({ start, end, text: blanked(source.slice(start, end)) });
  });
  return { links: hasTags ? [...links, ...siteLinks(applyEdits(source, hidden))] : links };
}
