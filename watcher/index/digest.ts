import type { Settings } from '../../schemas/model/config.ts';
import type { Fault } from '../../schemas/model/notice.ts';
import { foldCase, foldWord } from '../../schemas/model/text.ts';
import { readNote } from '../markdown/note.ts';
import { textIn } from '../system/encoding.ts';
import { stemOf } from '../tree/paths.ts';
import { hashOf } from '../tree/tree.ts';
import type { Wording } from './full-text.ts';
import type { Details } from './graph.ts';

/** A note that the index has to read. */
export interface Unread {
  id: number;
  path: string;
  /** Whether its `source` keys name pages. */
  cites: boolean;
  /** False if the observer found that it must not be read, or cannot be. */
  isReadable: boolean;
}

type Optional = string | undefined;

/** What the index keeps of a note. It is flat, since that crosses between threads quickly. */
export interface Digest {
  id: number;
  row: [
    hash: string,
    title: string,
    summary: string,
    kind: Optional,
    status: Optional,
    stamp: Optional,
    source: Optional,
  ];
  /** `Details` as JSON. */
  details: string;
  /** Each spelling of a target once, with the first line that has it. */
  targets: string[];
  lines: number[];
  /** Case-folded. */
  tags: string[];
  aliases: string[];
  fault: Fault | undefined;
}

function attemptRead(read: (path: string) => Buffer | undefined, path: string): Buffer | undefined {
  try {
    return read(path);
  } catch {
    return undefined;
  }
}

export function digestNote(
  { id, path, cites, isReadable }: Unread,
  read: (path: string) => Buffer | undefined,
  keys: Settings['keys'],
): [Digest, Required<Wording>] {
  const bytes = isReadable ? attemptRead(read, path) : undefined;

  // A note that cannot be read has its notice from the guard, and is still listed and found by its name.
  const text = textIn(bytes) ?? '';
  const note = readNote(text, keys, cites);
  const hash = bytes ? hashOf(bytes) : '';
  const stem = stemOf(path);
  const { title = stem, summary, kind, status, stamp, sourceHash, headings, blocks, slips, fault } = note;
  const firstLines = new Map<string, number>();
  for (const { target, line } of note.links) if (target !== '' && !firstLines.has(target)) firstLines.set(target, line);
  const links: Details['links'] = note.links.map(({ target, anchor, style, line }) => [target, anchor, style, line]);
  const names = [...new Set([title, stem, ...note.aliases])];
  const outline = [...note.tags, ...headings.map((heading) => heading.text)];
  return [
    {
      id,
      row: [hash, title, summary, kind, status && foldWord(status), stamp, sourceHash],
      details: JSON.stringify({ headings, blocks, slips, links } satisfies Details),
      targets: [...firstLines.keys()],
      lines: [...firstLines.values()],
      tags: note.tags.map(foldCase),
      aliases: note.aliases.map(foldCase),
      fault,
    },
    { id, hash, texts: [names.join('\n'), outline.join('\n'), stamp ? text.replace(/^ledger_\w+:.*/gm, '') : text] },
  ];
}
