import type { Settings } from '../../schemas/model/config.ts';
import type { Fault } from '../../schemas/model/notice.ts';
import { foldCase, foldWord } from '../../schemas/model/text.ts';
import { type Note, readNote } from '../markdown/note.ts';
import { addressesIn, sourceKeyOf } from '../markdown/sources.ts';
import { decode, legibleText } from '../system/encoding.ts';
import { stemOf } from '../tree/paths.ts';
import { hashOf } from '../tree/tree.ts';
import type { Texts } from './full-text.ts';
import type { Details, Doc } from './graph.ts';
import { withoutStamp } from './words.ts';

/** What the index keeps of a note. */
export interface Digest {
  row: { hash: string; title: string; origin: string | undefined } & Pick<
    Note,
    'summary' | 'kind' | 'status' | 'stamp' | 'sourceHash'
  >;
  details: Details;
  /** Each spelling of a link's target, with the first line that has it. */
  firstLines: Map<string, number>;
  addresses: Map<string, number>;
  /** Case-folded. */
  tags: string[];
  aliases: string[];
  texts: Texts;
  fault: Fault | undefined;
}

export function digestNote(
  { path, layer }: Pick<Doc, 'path' | 'layer'>,
  bytes: Buffer | undefined,
  keys: Settings['keys'],
): Digest {
  const decoded = bytes && decode(bytes);
  const unread = decoded && 'kind' in decoded && decoded.kind === 'wrong_encoding' ? decoded : undefined;
  const text = decoded && 'text' in decoded ? decoded.text : legibleText(bytes);
  // A raw note's `source` says where it came from, and names no page.
  const note = readNote(text, keys, layer !== 'raw');
  const hash = bytes ? hashOf(bytes) : '';
  const stem = stemOf(path);
  const { kind, status, stamp, source, sourceHash, headings, blocks, toReview, fault } = note;
  const origin = layer === 'raw' && source ? sourceKeyOf(source) : undefined;
  // In another encoding altogether, the words are noise.
  const legible = (words: string | undefined): string | undefined =>
    unread && /\ufffd.{0,2}\ufffd/.test(words ?? '') ? undefined : words;
  const [title = stem, summary = ''] = [note.title, note.summary].map(legible);
  const flaws: Details['flaws'] = [
    ...note.flaws,
    ...(unread ? [{ line: unread.line, code: 'wrong_encoding', message: unread.message } as const] : []),
  ];
  const firstLines = new Map<string, number>();
  for (const { target, line } of note.links) if (target !== '' && !firstLines.has(target)) firstLines.set(target, line);
  const links: Details['links'] = note.links.map(({ target, anchor, style, line }) => [target, anchor, style, line]);
  const names = [...new Set([title, stem, ...note.aliases])];
  const outline = [...note.tags, ...headings.map((heading) => heading.text)];
  return {
    row: { hash, title, summary, kind, status: status && foldWord(status), stamp, origin, sourceHash },
    details: { headings, blocks, flaws, links, toReview },
    firstLines,
    addresses: layer === 'compiled' ? addressesIn(text) : new Map(),
    tags: note.tags.map(foldCase),
    aliases: note.aliases.map(foldCase),
    texts: [names.join('\n'), outline.join('\n'), withoutStamp(text, note.bodyStart)],
    fault,
  };
}
