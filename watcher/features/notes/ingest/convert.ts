import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { decodeBuffer } from 'encoding-sniffer';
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

/** How far in an encoding may be declared. A saved page may begin with a long comment; a text has at most a byte order mark. */
const declaredWithinBytes = { html: 65_536, text: 3 };

function textOf({ name, bytes, charset }: Original, kind: keyof typeof declaredWithinBytes): string {
  const unreadable = (cause: string): Problem =>
    new Problem('unreadable', `${name} ${cause}.`, 'Name its encoding, as in `--charset gbk`.');
  if (charset && !normalizeEncoding(charset))
    throw unreadable(`has the encoding ${quoted(charset)}, which is not known`);
  let text: string;
  try {
    text = decodeBuffer(bytes, {
      userEncoding: charset,
      defaultEncoding: 'utf-8',
      maxBytes: declaredWithinBytes[kind],
    });
  } catch {
    throw unreadable('has an encoding that cannot be read');
  }
  // Decoding leaves U+FFFD for what it cannot read, and the original is not kept.
  const isDamaged = text.includes('\0') || (text.includes('\ufffd') && !bytes.includes('\ufffd'));
  if (isDamaged && !charset)
    throw unreadable('is not in the encoding that it declares, or in UTF-8 if it declares none');
  return text;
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
      bytes: withKeys(textOf(original, 'text'), provenance(source), name),
    };
  if (/^\.te?xt$/i.test(ext))
    return {
      kind: 'text',
      stem,
      extension: '.md',
      bytes: asNote({ title: stem, ...provenance(source) }, textOf(original, 'text')),
    };
  if (!/^\.x?html?$/i.test(ext)) return { kind: 'attachment', stem, extension: ext, bytes };

  const { readArticle } = await import('./html.ts');
  try {
    const { title = stem, url, markdown } = readArticle(textOf(original, 'html'), source);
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
