import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import sniffEncoding from 'html-encoding-sniffer';
import { Problem } from '../../../../schemas/model/problem.ts';
import { oneLine, quoted } from '../../../../schemas/model/text.ts';
import type { Value } from '../../../../schemas/model/type.ts';
import { frontmatter } from '../../../formats/frontmatter.ts';
import { sourceHashKey } from '../../../markdown/note.ts';
import { isMarkdown } from '../../../tree/paths.ts';

export interface Original {
  name: string;
  bytes: Buffer;
  source?: string;
  charset?: string;
}

export interface Converted {
  kind: 'markdown' | 'text' | 'html' | 'attachment';
  /** The file name that it should get, in two parts. */
  stem: string;
  extension: string;
  bytes: Buffer;
}

export const sourceHashOf = (bytes: Buffer): string => `sha256:${hash('sha256', bytes)}`;

/** No page declares this, so it can stand for "none is declared". */
const undeclared = 'x-undeclared';

function textOf({ name, bytes, charset }: Original, isHtml: boolean): string {
  // In anything but HTML, only a byte order mark declares an encoding.
  const sniffed = sniffEncoding(isHtml ? bytes : bytes.subarray(0, 3), { defaultEncoding: undeclared });
  // A browser looks in the first kilobyte; a saved page may have a long comment before its declaration.
  const late = isHtml
    ? /<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)\s*=\s*["']?([\w-]+)/i.exec(
        bytes.toString('latin1', 0, 65_536),
      )?.[1]
    : undefined;
  const label = charset ?? (sniffed === undeclared ? late : sniffed);
  // Tools that save a page as UTF-8 often leave its old declaration, and no other encoding is valid UTF-8 by chance.
  const isReallyUtf8 =
    !charset && isUtf8(bytes) && !bytes.includes(0) && (label === undefined || bytes.some((byte) => byte > 127));
  const encoding = isReallyUtf8 ? 'utf-8' : label && normalizeEncoding(label);
  if (encoding && encoding !== 'replacement') return new TextDecoder(encoding).decode(bytes);
  const cause = label
    ? `has the encoding ${quoted(label)}, which is not known`
    : 'is not UTF-8, and does not say what it is';
  throw new Problem('unreadable', `${name} ${cause}.`, 'Name its encoding, as in `--charset gbk`.');
}

function withKeys(text: string, keys: Record<string, Value>, name: string): Buffer {
  const reading = frontmatter.read(text);
  const fault = reading.fault(Object.keys(keys));
  if (fault)
    throw new Problem(
      'unreadable',
      `${name}, line ${fault.line}: ${fault.message}`,
      'Correct it, or copy the file into the raw layer yourself.',
    );
  // What the file says about its own source stands.
  const patch = Object.entries(keys).filter(([key]) => key === sourceHashKey || !reading.cell(key)?.raw);
  return Buffer.from(frontmatter.splice(text, new Map(patch)));
}

/** What a file becomes in the raw layer: Markdown that names its source and hash, or else an attachment as it is. */
export async function convert(original: Original): Promise<Converted> {
  const { name, bytes, source } = original;
  const { name: stem, ext } = posix.parse(name);
  const provenance = (from: string | undefined): Record<string, Value> => ({
    source: from ?? name,
    [sourceHashKey]: sourceHashOf(bytes),
  });
  const asNote = (keys: Record<string, Value>, body: string): Buffer =>
    Buffer.concat([withKeys('', keys, name), Buffer.from(`\n${body}`)]);
  if (isMarkdown(name))
    return {
      kind: 'markdown',
      stem,
      extension: '.md',
      bytes: withKeys(textOf(original, false), provenance(source), name),
    };
  if (/^\.te?xt$/i.test(ext))
    return {
      kind: 'text',
      stem,
      extension: '.md',
      bytes: asNote({ title: stem, ...provenance(source) }, textOf(original, false)),
    };
  if (!/^\.x?html?$/i.test(ext)) return { kind: 'attachment', stem, extension: ext, bytes };

  const { readArticle } = await import('./html.ts');
  try {
    const { title = stem, url, markdown } = readArticle(textOf(original, true), source);
    return {
      kind: 'html',
      stem,
      extension: '.md',
      bytes: asNote({ title: oneLine(title, 300), ...provenance(source ?? url) }, markdown),
    };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new Problem('too_large', `${name} nests too deep to be converted.`, 'Save its text, and ingest that.');
  }
}
