import { isJobPath } from '../../schemas/builtin/job/state.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { isBlank } from '../../schemas/rules/fields.ts';
import { decode } from '../system/encoding.ts';
import { isMarkdown, yamlEnding } from '../tree/paths.ts';
import { type Format, type Patch, type Reading, textOfItem } from './format.ts';
import { frontmatter } from './frontmatter.ts';
import { stateFile } from './state-file.ts';
import { yamlFile } from './yaml-file.ts';

export function formatOf(path: string): Format | undefined {
  return isJobPath(path) ? stateFile : isMarkdown(path) ? frontmatter : yamlEnding.test(path) ? yamlFile : undefined;
}

/** A file that has been decoded and read. */
export interface Document {
  text: string;
  reading: Reading;
  /** The file's bytes with these keys as another version has them. */
  withKeysOf(donor: Document, keys: readonly string[]): Buffer;
  /** The file's bytes with a patch spliced in. Throws `unreadable` unless the result reads back as the patch says. */
  patched(patch: Patch): Buffer;
}

function requireReadsBack(reading: Reading, patch: Patch): void {
  const texts = (raw: unknown): string =>
    JSON.stringify(isBlank(raw) ? [] : [raw].flat().map((item) => textOfItem(item).trim()));
  const wrong = [...patch].find(([key, value]) => texts(reading.cell(key)?.raw) !== texts(value));
  const cause = reading.fault(patch.keys())?.message ?? (wrong && `${wrong[0]} would not read back as written.`);
  if (cause) throw new Problem('unreadable', `It cannot be updated safely. ${cause}`, 'Simplify the frontmatter.');
}

export function openDocument(path: string, bytes: Buffer): Document | Fault {
  const format = formatOf(path);
  if (!format) return faultOf('wrong_file_type', 'Only a Markdown or YAML file can hold a record. Rename it to .md.');
  const decoded = decode(bytes);
  if (!('text' in decoded)) return decoded;
  return {
    text: decoded.text,
    reading: format.read(decoded.text),
    withKeysOf: (donor, keys) => decoded.encode(format.transplant(decoded.text, donor.text, keys)),
    patched(patch: Patch): Buffer {
      const text = format.splice(decoded.text, patch);
      requireReadsBack(format.read(text), patch);
      return decoded.encode(text);
    },
  };
}

/** The document in these bytes, if there are any and they can be read. */
export function readableDocument(path: string, bytes: Buffer | Fault | undefined): Document | undefined {
  const opened = Buffer.isBuffer(bytes) ? openDocument(path, bytes) : undefined;
  return opened && 'reading' in opened ? opened : undefined;
}
