import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';
import { decode, legibleText } from '../../system/encoding.ts';

/** A diff of two texts that have little in common takes very long. */
const maxEditLength = 5000;

/** A version as text with plain line ends; undefined if it is no text. */
export function comparable(bytes: Buffer | undefined): string | undefined {
  if (!bytes) return '';
  const isBinary = !('text' in decode(bytes)) && bytes.subarray(0, 8000).includes(0);
  return isBinary ? undefined : legibleText(bytes).replace(/\r\n?/g, '\n');
}

export interface Difference {
  added: string[];
  removed: string[];
  /** The hunks of a unified diff. */
  patch: string;
}

/** Undefined if the two cannot be compared line by line. */
export function differenceOf(before: string | undefined, after: string | undefined): Difference | undefined {
  const diff =
    before === undefined || after === undefined
      ? undefined
      : structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength });
  if (!diff) return undefined;
  const lines = (sign: string): string[] =>
    diff.hunks.flatMap((hunk) => hunk.lines.filter((line) => line.startsWith(sign)).map((line) => line.slice(1)));
  return {
    added: lines('+'),
    removed: lines('-'),
    patch: diff.hunks.length > 0 ? formatPatch(diff, OMIT_HEADERS) : '',
  };
}
