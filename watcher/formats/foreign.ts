// The frontmatter of static sites, and Logseq's properties. They are read for the index, and never written.
import { parse as parseToml } from 'smol-toml';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { limits } from '../../schemas/model/limits.ts';

export interface ForeignBlock {
  form: string;
  start: number;
  end: number;
  /** 0 where the properties are also part of the text. */
  bodyStart: number;
  /** Undefined if they cannot be parsed. */
  values: Record<string, unknown> | undefined;
}

/** A line like `status:: done`, as Logseq and Dataview have it. */
export const inlineProperty = /^(?:[ \t]*[-*] |[ \t]*)([\p{L}\p{N}_-]{1,60})::(?:[ \t]+(.*))?$/mu;

const parseJson = (source: string): unknown => JSON.parse(/^\s*\{/.test(source) ? source : `{${source}}`);

const fenced = (open: string, close = open): RegExp =>
  new RegExp(`^(\\s*${open}[ \\t]*[\\r\\n])([\\s\\S]*?)(?<=[\\r\\n])${close}[ \\t]*(?:\\r\\n?|\\n|$)`);

const forms: [form: string, pattern: RegExp, parse: (source: string) => unknown][] = [
  ['TOML', fenced('\\+\\+\\+'), parseToml],
  ['TOML', fenced('---toml', '---'), parseToml],
  ['JSON', fenced('---json', '---'), parseJson],
  ['JSON', fenced(';;;'), parseJson],
  ['JSON', /^(\s*)(\{\s*"(?:.*\}|[\s\S]*?[\r\n]\}))[ \t]*(?:\r\n?|\n|$)/, parseJson],
  ['JavaScript', fenced('---(?:js|javascript)', '---'), () => undefined],
];

function logseqBlock(head: string): ForeignBlock | undefined {
  if (!head.slice(0, 200).includes('::')) return undefined;
  const lines = head
    .trimStart()
    .split(/\r\n?|\n/, 100)
    .map((line) => inlineProperty.exec(line));
  const leading = lines.slice(0, [...lines, null].indexOf(null));
  const values = Object.fromEntries(leading.map((match) => [match?.[1], match?.[2]]));
  return leading.length > 0 ? { form: '`key:: value`', start: 0, end: 0, bodyStart: 0, values } : undefined;
}

export function findForeignBlock(text: string): ForeignBlock | undefined {
  const head = text.slice(0, limits.frontmatterBytes);
  for (const [form, pattern, parse] of /^\s*[-+;{]/.test(head) ? forms : []) {
    const [whole, opening = '', source = ''] = pattern.exec(head) ?? [];
    if (whole === undefined) continue;
    // Through JSON, so that dates and numbers are text, as they are in YAML's keys.
    const asText = (_: string, value: unknown): unknown => (typeof value === 'object' ? value : String(value));
    const values = unlessThrown(() => JSON.parse(JSON.stringify(parse(source.replace(/\r\n?/g, '\n'))), asText));
    return { form, start: opening.length, end: opening.length + source.length, bodyStart: whole.length, values };
  }
  return logseqBlock(head);
}
