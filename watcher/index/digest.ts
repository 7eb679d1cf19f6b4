import type { Settings } from '../../schemas/model/config.ts';
import type { Fault } from '../../schemas/model/notice.ts';
import { foldCase, foldWord } from '../../schemas/model/text.ts';
import { type Note, readNote } from '../markdown/note.ts';
import { textIn } from '../system/encoding.ts';
import { stemOf } from '../tree/paths.ts';
import { hashOf } from '../tree/tree.ts';
import type { Texts } from './full-text.ts';
import type { Details, Doc } from './graph.ts';

/** What the index keeps of a note. */
export interface Digest {
  row: { hash: string; title: string } & Pick<Note, 'summary' | 'kind' | 'status' | 'stamp' | 'sourceHash'>;
  details: Details;
  /** Each spelling of a link's target, with the first line that has it. */
  firstLines: Map<string, number>;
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
  // A note that cannot be read has its notice from the guard, and is still listed and found by its name.
  const text = textIn(bytes) ?? '';
  // A raw note's `source` says where it came from, and names no page.
  const note = readNote(text, keys, layer !== 'raw');
  const hash = bytes ? hashOf(bytes) : '';
  const stem = stemOf(path);
  const { title = stem, summary, kind, status, stamp, sourceHash, headings, blocks, slips, fault } = note;
  const firstLines = new Map<string, number>();
  for (const { target, line } of note.links) if (target !== '' && !firstLines.has(target)) firstLines.set(target, line);
  const links: Details['links'] = note.links.map(({ target, anchor, style, line }) => [target, anchor, style, line]);
  const names = [...new Set([title, stem, ...note.aliases])];
  const outline = [...note.tags, ...headings.map((heading) => heading.text)];
  return {
    row: { hash, title, summary, kind, status: status && foldWord(status), stamp, sourceHash },
    details: { headings, blocks, slips, links },
    firstLines,
    tags: note.tags.map(foldCase),
    aliases: note.aliases.map(foldCase),
    texts: [names.join('\n'), outline.join('\n'), stamp ? text.replace(/^ledger_\w+:.*/gm, '') : text],
    fault,
  };
}
