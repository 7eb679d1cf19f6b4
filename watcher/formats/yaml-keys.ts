import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { attempt, Problem } from '../../schemas/model/problem.ts';
import { ownKeys, stampKeys } from '../../schemas/model/record.ts';
import { foldCase, oneLine, quoted } from '../../schemas/model/text.ts';
import { isBlank } from '../../schemas/rules/fields.ts';
import { parseRequest } from '../../schemas/rules/request.ts';
import type { Cell, Patch, Reading } from './format.ts';
import { lineEndOf } from './lines.ts';
import { type Entry, type Mapping, splitEntries } from './yaml-entries.ts';
import { applyEdits, type Edit, removeEntry, renderValue, replaceValue, type SpliceContext } from './yaml-splice.ts';
import { ValueReader } from './yaml-values.ts';

/** The top-level keys of the YAML mapping in one stretch of a file. */
export class YamlKeys {
  private readonly mapping: Mapping;
  private readonly values: ValueReader;

  constructor(
    private readonly text: string,
    private readonly region: { start: number; end: number; line: number },
  ) {
    this.mapping = splitEntries(text, region.start, region.end, region.line);
    this.values = new ValueReader(text, this.mapping);
  }

  private entry(key: string): Entry | undefined {
    const folded = foldCase(key);
    return this.mapping.entries.find((entry) => entry.key === folded);
  }

  cell(key: string): Cell | undefined {
    const entry = this.entry(key);
    return entry && { raw: this.values.read(entry).raw, ...this.placeOf(entry) };
  }

  private placeOf({ line, start, valueStart, valueEnd }: Entry): { line: number; column: number } {
    return { line, column: valueStart - start + this.text.slice(valueStart, valueEnd).search(/[^ \t]|$/) + 1 };
  }

  scalar(key: string): string | undefined {
    const raw = this.cell(key)?.raw;
    if (isBlank(raw)) return undefined;
    return typeof raw === 'string' ? raw.trim() : JSON.stringify(raw);
  }

  names(): string[] {
    return this.mapping.entries.map(({ start, valueStart }) =>
      this.text
        .slice(start, valueStart - 1)
        .trim()
        .replace(/^(["'])(.*)\1$/, '$2'),
    );
  }

  /** Each key with the text of its value, as written. */
  sources(): { key: string; source: string; start: number; line: number }[] {
    return this.mapping.entries.map((entry) => ({
      key: entry.key,
      source: this.values.source(entry),
      start: entry.valueStart,
      line: entry.line,
    }));
  }

  /** The lines that a strict YAML reader would stop at. */
  slips(): { line: number; cause: string }[] {
    const { entries, strays } = this.mapping;
    const causeIn = (entry: Entry): string | undefined =>
      /^\s*\{\{/.test(this.values.source(entry))
        ? 'a value that begins with {{ needs quotes'
        : this.values.read(entry).error;
    const slips = strays.map(({ line }) => ({ line, cause: 'it is not `key: value`' }));
    for (const entry of entries) {
      const cause = entry.key === ownKeys.request ? undefined : causeIn(entry);
      if (cause !== undefined) slips.push({ line: entry.line, cause });
    }
    return slips;
  }

  /** A request is not YAML: `reason="a: b #c"` means what it says. Quotes around the whole are an editor's doing. */
  request(): Reading['request'] {
    const entry = this.entry(ownKeys.request);
    if (!entry || this.values.read(entry).raw === null) return undefined;
    const source = this.values.source(entry).trim();
    const { raw } = this.values.read(entry);
    const text = /^["'|>]/.test(source) && typeof raw === 'string' ? raw.trim() : source.replace(/\s*[\r\n]\s*/g, ' ');
    return text === '' ? undefined : { text, line: entry.line };
  }

  fault(governed: Iterable<string>): Fault | undefined {
    const keys = new Set([...governed, ...Object.values(ownKeys)].map(foldCase));
    for (const { text, line } of this.mapping.strays) {
      if (/^[{?]/.test(text) && !text.startsWith('{{'))
        return faultOf('invalid_yaml', 'Write one `key: value` on each line.', { line });
      const [, key = '', colon] = /^([^:：]{1,100})([:：])/.exec(text) ?? [];
      if (keys.has(foldCase(key.trim()))) return this.colonFault(line, key.trim(), colon === '：');
    }
    const seen = new Map<string, Entry>();
    for (const entry of this.mapping.entries) {
      // `status：a: b` parses, with all but the last word as its key.
      const [, lead = '', colon] = /^([^:：]+)([:：])/.exec(entry.key) ?? [];
      if (keys.has(lead.trim())) return this.colonFault(entry.line, lead.trim(), colon === '：');
      if (!keys.has(entry.key)) continue;
      const first = seen.get(entry.key);
      const at = { ...this.placeOf(entry), about: entry.key };
      if (first)
        return faultOf(
          'repeated_key',
          `${entry.key} is repeated, on lines ${first.line} and ${at.line}. Keep one.`,
          at,
        );
      seen.set(entry.key, entry);
      const { raw, error } = this.values.read(entry);
      if (raw === undefined && entry.key !== ownKeys.request) {
        const message = `The value of ${entry.key} is not valid YAML (${oneLine(error ?? '', 100)}). Correct it.`;
        return faultOf('invalid_yaml', message, at);
      }
    }
    return undefined;
  }

  private colonFault(line: number, key: string, isFullWidth: boolean): Fault {
    const cause = isFullWidth ? 'has a full-width colon (：)' : 'has no space after its colon';
    const message = `${quoted(key)} ${cause}. Write \`${key}: …\` with an ASCII colon and a space.`;
    return faultOf('invalid_yaml', message, { line, about: key });
  }

  private removeRequest({ indent, lineEnd }: SpliceContext, entry: Entry): Edit {
    const request = attempt(() => parseRequest(this.request()?.text ?? ''));
    const comment = request instanceof Problem ? undefined : request.comment;
    return { start: entry.start, end: entry.end, text: comment ? indent + comment + lineEnd : '' };
  }

  /** New keys go at the end, and above the stamp if there is one. */
  private insertion(key: string, text: string): Edit {
    const stampStart = this.mapping.entries.find((entry) => stampKeys.includes(entry.key))?.start;
    const at = (stampKeys.includes(key) ? undefined : stampStart) ?? this.region.end;
    return { start: at, end: at, text };
  }

  transplant(donor: YamlKeys, keys: readonly string[]): string {
    const edits = keys.map((key) => {
      const [entry, source] = [this.entry(key), donor.entry(key)];
      const text = donor.text.slice(source?.start ?? 0, source?.end ?? 0).replace(/\r\n?|\n/g, lineEndOf(this.text));
      return entry ? { start: entry.start, end: entry.end, text } : this.insertion(key, text);
    });
    return applyEdits(this.text, edits);
  }

  splice(patch: Patch): string {
    const { text, values } = this;
    const context: SpliceContext = { text, values, indent: this.mapping.indent, lineEnd: lineEndOf(text) };
    const edits: Edit[] = [];
    for (const [key, value] of patch) {
      const entry = this.entry(key);
      if (entry && key === ownKeys.request) edits.push(this.removeRequest(context, entry));
      else if (entry)
        edits.push(...(isBlank(value) ? removeEntry(context, entry) : replaceValue(context, entry, value)));
      else if (!isBlank(value)) {
        edits.push(this.insertion(key, `${context.indent}${key}: ${renderValue(value)}${context.lineEnd}`));
      }
    }
    return applyEdits(text, edits);
  }
}
