import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { encodeDestination, percentDecoded } from '../../../markdown/resolve.ts';

/** A picture's address in a saved page, as a path from the page's folder. */
export const picturePath = (address: string): string => posix.normalize(percentDecoded(address.replace(/[?#].*/s, '')));

const signatures: [RegExp, string][] = [
  [/^.PNG/s, 'png'],
  [/^\xff\xd8\xff/, 'jpg'],
  [/^GIF8/, 'gif'],
  [/^RIFF....WEBP/s, 'webp'],
  [/^....ftypavif/s, 'avif'],
  [/^\s*(<\?xml[^>]*>\s*)?(<!.*?>\s*)*<svg/s, 'svg'],
];

/** Browsers save many pictures under names that do not say what they are. Undefined if it is none. */
export const pictureEnding = (bytes: Buffer): string | undefined =>
  signatures.find(([pattern]) => pattern.test(bytes.toString('latin1', 0, 1000)))?.[1];

/** The pictures that a note keeps, in a folder beside it. They are named for their content, so none is ever replaced. */
export class KeptPictures {
  readonly files = new Map<string, Buffer>();

  constructor(
    private readonly folder: string,
    private readonly given: ReadonlyMap<string, Buffer>,
  ) {}

  readonly keep = (address: string): string | undefined => {
    const inline = /^data:image\/[\w+.-]+;base64,(.*)$/is.exec(address)?.[1];
    const bytes = inline ? Buffer.from(inline, 'base64') : this.given.get(picturePath(address));
    const ending = bytes && pictureEnding(bytes);
    if (!bytes || !ending) return undefined;
    const path = `${this.folder}/${hash('sha256', bytes).slice(0, 12)}.${ending}`;
    this.files.set(path, bytes);
    return encodeDestination(path);
  };
}
