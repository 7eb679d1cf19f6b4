import { isUtf8 } from 'node:buffer';
import { formatBytes, limits } from '../../schemas/model/limits.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';

/** A file's text, and the way back to bytes in the form that it was saved in. */
export interface Decoded {
  text: string;
  encode(text: string): Buffer;
}

const encodings: { mark: number[]; decode(bytes: Buffer): string | undefined; encode(text: string): Buffer }[] = [
  { mark: [0xff, 0xfe], decode: decodeUtf16, encode: (text) => Buffer.from(text, 'utf16le') },
  {
    mark: [0xfe, 0xff],
    decode: (bytes) => (bytes.length % 2 === 0 ? decodeUtf16(Buffer.from(bytes).swap16()) : undefined),
    encode: (text) => Buffer.from(text, 'utf16le').swap16(),
  },
  { mark: [0xef, 0xbb, 0xbf], decode: decodeUtf8, encode: (text) => Buffer.from(text) },
  { mark: [], decode: decodeUtf8, encode: (text) => Buffer.from(text) },
];

function decodeUtf16(bytes: Buffer): string | undefined {
  const text = bytes.toString('utf16le');
  return bytes.length % 2 === 0 && !text.includes('\0') ? text : undefined;
}

export function isPlainUtf8(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

function decodeUtf8(bytes: Buffer): string | undefined {
  return isPlainUtf8(bytes) ? bytes.toString() : undefined;
}

function encodingFault(bytes: Buffer): Fault {
  const lines = bytes.toString('latin1').split('\n');
  const line =
    1 +
    Math.max(
      0,
      lines.findIndex((text) => !isPlainUtf8(Buffer.from(text, 'latin1'))),
    );
  const guess = bytes.includes(0)
    ? 'binary, or UTF-16 with no byte order mark'
    : 'GBK, Big5, Shift JIS or Windows-1252';
  const message = `Its encoding is not UTF-8 (it may be ${guess}). Save it as UTF-8, or delete a stray character on this line.`;
  return faultOf('wrong_encoding', message, { line });
}

function tooLargeToParse(size: number): Fault | undefined {
  if (size <= limits.parsedFileBytes) return undefined;
  const message = `It is ${formatBytes(size)}, over the limit of ${formatBytes(limits.parsedFileBytes)} for parsing. Split it.`;
  return faultOf('too_large', message);
}

/** Reads UTF-8, with or without a byte order mark, and UTF-16 with one. */
export function decode(bytes: Buffer): Decoded | Fault {
  return tooLargeToParse(bytes.length) ?? decodeAnySize(bytes);
}

export function decodeAnySize(bytes: Buffer): Decoded | Fault {
  const encoding = encodings.find(({ mark }) => mark.every((byte, at) => bytes[at] === byte));
  const text = encoding?.decode(bytes.subarray(encoding.mark.length));
  if (!encoding || text === undefined) return encodingFault(bytes);
  return { text, encode: (changed) => Buffer.concat([Buffer.from(encoding.mark), encoding.encode(changed)]) };
}

/** The text in these bytes, if there are any and they can be read. */
export function textIn(bytes: Buffer | undefined): string | undefined {
  const decoded = bytes && decode(bytes);
  return decoded && 'text' in decoded ? decoded.text : undefined;
}

/** As much of a text as reads, for those who never write it back. What does not is U+FFFD. */
export function legibleText(bytes: Buffer | undefined): string {
  if (!bytes || tooLargeToParse(bytes.length)) return '';
  return textIn(bytes) ?? new TextDecoder().decode(bytes).replaceAll('\0', '\ufffd');
}
