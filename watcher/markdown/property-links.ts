import type { Settings } from '../../schemas/model/config.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { foldCase } from '../../schemas/model/text.ts';
import type { Head } from '../formats/head.ts';
import { lineCounter } from '../formats/lines.ts';
import { isAttachment, isMarkdown } from '../tree/paths.ts';
import type { Link } from './extracts.ts';
import { isExternal, wikilink } from './links.ts';
import { extract } from './pipeline.ts';
import { isRelative } from './resolve.ts';

export const wikilinks = /\[\[([^[\]\n]{1,1000})\]\]/g;

export function textsIn(raw: unknown, texts: string[] = []): string[] {
  if (typeof raw === 'object' && raw !== null) for (const item of Object.values(raw)) textsIn(item, texts);
  else if (typeof raw === 'string' && raw.trim() !== '') texts.push(raw.trim());
  return texts;
}

/** The links in one value, with offsets in that value. `isName` is for one that names a file as it stands. */
function linksInValue(value: string, isName: boolean): Link[] {
  const body = value.includes('](') ? extract(value) : undefined;
  if (body && 'links' in body) return body.links;
  const links = [...value.matchAll(wikilinks)].map(({ 1: inner = '', index }) => wikilink(inner, index + 2, 1));
  return links.length === 0 && isName && !isExternal(value) ? [wikilink(value, 0, 1)] : links;
}

/**
 * Wikilinks, Markdown links and paths such as `../cover.png` under any key, and bare names under the keys that are for
 * those. `cites` is false for a raw file, whose `source` says where it came from and names no page.
 */
export function propertyLinks(keys: Head['keys'], settings: Settings['keys'], cites: boolean): Link[] {
  const links: Link[] = [];
  for (const { key, source, start, line } of keys.sources()) {
    const isAmong = (names: readonly string[]): boolean => names.some((name) => foldCase(name) === key);
    const isNaming = isAmong(settings.links) || (cites && isAmong(settings.sources));
    if ((!isNaming && !/\[\[|\]\(|\.\//.test(source)) || key === ownKeys.notice || key === ownKeys.request) continue;
    const lineAt = lineCounter(source, line);
    let from = 0;
    for (const value of textsIn(keys.cell(key)?.raw)) {
      const isPath = cites && isRelative(value) && (isAttachment(value) || isMarkdown(value));
      for (const link of linksInValue(value, isNaming || isPath)) {
        // With the two characters before it, so that a link's own text is not taken for its target.
        const lead = value.slice(Math.max(0, link.start - 2), link.start);
        const spelled = lead + value.slice(link.start, link.end);
        const spellings = [spelled, spelled.replaceAll("'", "''"), spelled.replaceAll('"', '\\"')];
        const written = spellings.find((spelling) => source.includes(spelling, from));
        const at = written === undefined ? from : source.indexOf(written, from);
        from = at + (written?.length ?? 0);
        links.push({
          ...link,
          line: lineAt(at),
          start: Math.min(start + at + lead.length, start + from),
          end: start + from,
        });
      }
    }
  }
  return links;
}
