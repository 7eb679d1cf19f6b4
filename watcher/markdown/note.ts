import type { Settings } from '../../schemas/model/config.ts';
import { limits } from '../../schemas/model/limits.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { foldCase, oneLine } from '../../schemas/model/text.ts';
import { closedBlock } from '../formats/block.ts';
import { keysOf, titleOf } from '../formats/frontmatter.ts';
import type { YamlKeys } from '../formats/yaml-keys.ts';
import type { Extracts, Link } from './extracts.ts';
import { isExternal, wikilink } from './links.ts';
import { isTag } from './outline.ts';
import { extract, nothingFound } from './pipeline.ts';
import { toSummary } from './summary.ts';

/** The key under which `ingest` keeps the SHA-256 of what it was given. */
export const sourceHashKey = 'source_hash';

/** All that the index takes from one note. Lines and offsets count from the start of the file. */
export interface Note extends Extracts {
  bodyStart: number;
  title: string | undefined;
  aliases: string[];
  kind: string | undefined;
  status: string | undefined;
  stamp: string | undefined;
  sourceHash: string | undefined;
  /** The lines of the frontmatter that are not valid YAML. */
  slips: { line: number; cause: string }[];
  /** Why the body was not parsed. */
  fault: Fault | undefined;
}

function textsIn(raw: unknown, texts: string[] = []): string[] {
  if (typeof raw === 'object' && raw !== null) for (const item of Object.values(raw)) textsIn(item, texts);
  else if (typeof raw === 'string' && raw.trim() !== '') texts.push(raw.trim());
  return texts;
}

const wikilinks = /\[\[([^[\]\n]{1,1000})\]\]/g;
const withoutBrackets = (text: string): string =>
  !text.includes('[[') ? text : text.replace(wikilinks, (_, inner: string) => inner.split('|').at(-1) ?? '');

/** Wikilinks under any key, and bare names or paths under the keys in `naming`. */
function frontmatterLinks(text: string, keys: YamlKeys, naming: readonly string[]): Link[] {
  const links: Link[] = [];
  for (const { key, source, start, line } of keys.sources()) {
    const isNaming = naming.some((name) => foldCase(name) === key);
    if ((!isNaming && !source.includes('[[')) || key === ownKeys.notice || key === ownKeys.request) continue;
    let from = 0;
    for (const value of textsIn(keys.cell(key)?.raw)) {
      const inners = [...value.matchAll(wikilinks)].map((match) => match[1] ?? '');
      for (const inner of inners.length > 0 || !isNaming || isExternal(value) ? inners : [value]) {
        const at = source.indexOf(inner, from);
        const link = wikilink(
          inner,
          start + at,
          line + (text.slice(start, start + Math.max(0, at)).match(/\r\n?|\n/g)?.length ?? 0),
        );
        links.push(at < 0 ? { ...link, end: link.start } : link);
        if (at >= 0) from = at + inner.length;
      }
    }
  }
  return links;
}

/** `cites` is false for a raw file, whose `source` says where it came from and names no page. */
export function readNote(text: string, settings: Settings['keys'], cites: boolean): Note {
  const block = closedBlock(text);
  const keys = keysOf(text, block);
  const texts = (...names: string[]): string[] => textsIn(names.map((name) => keys.cell(name)?.raw));
  const [bodyStart, linesAbove] = [block?.bodyStart ?? 0, (block?.bodyLine ?? 1) - 1];
  const extracted = extract(text.slice(bodyStart));
  const body = 'deepLine' in extracted ? nothingFound() : extracted;
  for (const link of body.links) {
    link.line += linesAbove;
    link.start += bodyStart;
    link.end += bodyStart;
  }

  const title = titleOf(text, block, keys);
  const [described] = texts('summary', 'description');
  const [kind] = texts(settings.kind);
  const listedTags = texts('tags', 'tag')
    .join(' ')
    .split(/[\s,，、]+/)
    .map((tag) => tag.replace(/^#/, '').slice(0, 200));
  const aliases = keys.cell('aliases')?.raw ?? keys.cell('alias')?.raw;
  const message = `It nests deeper than the limit of ${limits.nestingDepth}, so its links, headings and tags are not read. Flatten it.`;
  return {
    headings: body.headings,
    blocks: body.blocks,
    bodyStart,

    title: title && oneLine(withoutBrackets(title.slice(0, 1000)), 200).toWellFormed(),
    summary: described ? toSummary(withoutBrackets(described)) : body.summary,
    links: [...frontmatterLinks(text, keys, [...settings.links, ...(cites ? settings.sources : [])]), ...body.links],
    tags: [...listedTags.filter(isTag), ...body.tags],
    aliases: textsIn(typeof aliases === 'string' ? aliases.split(/[,，]/) : aliases),
    kind: kind && oneLine(withoutBrackets(kind), 60).toWellFormed(),
    status: texts('status').map(withoutBrackets)[0],
    stamp: keys.scalar(ownKeys.id),
    sourceHash: keys.scalar(sourceHashKey),
    slips: keys.slips(),
    fault:
      'deepLine' in extracted ? faultOf('deep_nesting', message, { line: extracted.deepLine + linesAbove }) : undefined,
  };
}
