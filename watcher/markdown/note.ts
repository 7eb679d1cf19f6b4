import type { Finding } from '../../schemas/api/knowledge-calls.ts';
import type { Settings } from '../../schemas/model/config.ts';
import { limits } from '../../schemas/model/limits.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { oneLine } from '../../schemas/model/text.ts';
import { closedBlock } from '../formats/block.ts';
import { titleOf } from '../formats/frontmatter.ts';
import { type Head, headOf } from '../formats/head.ts';
import { lineAt } from '../formats/lines.ts';
import type { Extracts } from './extracts.ts';
import { wikilink } from './links.ts';
import { isTag } from './outline.ts';
import { extract, nothingFound } from './pipeline.ts';
import { propertyLinks, textsIn, wikilinks } from './property-links.ts';
import { sourceKeys } from './sources.ts';
import { describedBy } from './summary.ts';

/** All that the index takes from one note. Lines and offsets count from the start of the file. */
export interface Note extends Extracts {
  bodyStart: number;
  title: string | undefined;
  aliases: string[];
  kind: string | undefined;
  status: string | undefined;
  stamp: string | undefined;
  source: string | undefined;
  sourceHash: string | undefined;
  /** The link targets that it lists as still to be reviewed. */
  toReview: string[];
  /** What `lint` has to say of its form. */
  flaws: Omit<Finding, 'path'>[];
  /** Why the body was not parsed. */
  fault: Fault | undefined;
}

const withoutBrackets = (text: string): string =>
  !text.includes('[[') ? text : text.replace(wikilinks, (_, inner: string) => inner.split('|').at(-1) ?? '');

function flawsIn(text: string, { keys, bodyStart, foreign }: Head): Note['flaws'] {
  const flaws: Note['flaws'] = keys.slips().map(({ line, cause }) => ({
    line,
    code: 'invalid_yaml',
    message: `This is not valid YAML: ${oneLine(cause, 120)}. Other tools may skip the whole frontmatter.`,
  }));
  const unread = (line: number, message: string): number => flaws.push({ line, code: 'unread_frontmatter', message });
  if (foreign && !foreign.values)
    unread(
      1,
      `This frontmatter in ${foreign.form} cannot be read, so its title, tags and links do not count. Correct it, or write it in YAML.`,
    );
  const second = bodyStart > 0 ? closedBlock(text.slice(bodyStart)) : undefined;
  if (second && /^[\w-]+:/.test(text.slice(bodyStart + second.start, bodyStart + second.end)))
    unread(
      lineAt(text, bodyStart + second.start) - 1,
      'A second frontmatter is read as text. Join the two into one block.',
    );
  return flaws;
}

/** `cites` is false for a raw file, whose `source` says where it came from and names no page. */
export function readNote(text: string, settings: Settings['keys'], cites: boolean): Note {
  const head = headOf(text);
  const { keys, bodyStart } = head;
  const texts = (...names: string[]): string[] => textsIn(names.map((name) => keys.cell(name)?.raw));
  const linesAbove = lineAt(text, bodyStart) - 1;
  const extracted = extract(text.slice(bodyStart));
  const body = 'deepLine' in extracted ? nothingFound() : extracted;
  for (const link of body.links) {
    link.line += linesAbove;
    link.start += bodyStart;
    link.end += bodyStart;
  }

  const title = titleOf(text, bodyStart, keys);
  const [described] = texts('summary', 'description');
  const [kind] = texts(settings.kind);
  const listedTags = texts('tags', 'tag')
    .map((tags) => tags.replace(wikilinks, (_, name: string) => name.replaceAll(' ', '-')))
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
    summary: describedBy(described, extract) || body.summary,
    links: [...propertyLinks(keys, settings, cites), ...body.links],
    tags: [...listedTags.filter(isTag), ...body.tags],
    aliases: textsIn(typeof aliases === 'string' ? aliases.split(/[,，]/) : aliases).map(withoutBrackets),
    kind: kind && oneLine(withoutBrackets(kind), 60).toWellFormed(),
    status: texts('status').map(withoutBrackets)[0],
    stamp: texts(ownKeys.id)[0],
    source: texts(sourceKeys.source, 'url')[0],
    sourceHash: texts(sourceKeys.hash)[0],
    toReview: texts(sourceKeys.toReview).map((link) => wikilink(link.replace(/^\[\[|\]\]$/g, ''), 0, 1).target),
    flaws: flawsIn(text, head),
    fault:
      'deepLine' in extracted ? faultOf('deep_nesting', message, { line: extracted.deepLine + linesAbove }) : undefined,
  };
}
