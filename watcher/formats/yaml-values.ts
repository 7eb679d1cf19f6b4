import { isAlias, isMap, isNode, isScalar, isSeq, type Node, parseDocument, visit } from 'yaml';
import { limits } from '../../schemas/model/limits.ts';
import { nestsTooDeep } from './yaml-depth.ts';
import type { Entry, Mapping } from './yaml-entries.ts';

/** An entry's value. One with an `error` is not valid YAML; if it is a single line, `raw` is that line's text. */
export interface Parsed {
  raw: unknown;
  error?: string;
}

// `[[Name]]` without quotes is a list in a list to YAML, and a link to everyone else. Its punctuation is swapped for
// private-use characters while parsing, one for one, so that offsets hold.
const maskBase = 0xf700;
const mask = (yaml: string): string =>
  yaml.replace(/\[\[[^[\]\r\n]{1,500}\]\]/g, (link) =>
    link.replace(/[[\]{},:#]/g, (char) => String.fromCharCode(maskBase + char.charCodeAt(0))),
  );
const maskedChar = /[\uf723\uf72c\uf73a\uf75b\uf75d\uf77b\uf77d]/g;
const unmask = (text: string): string =>
  text.replace(maskedChar, (char) => String.fromCharCode(char.charCodeAt(0) - maskBase));

const isNullWord = (text: string): boolean => /^(|~|null|Null|NULL)$/.test(text);

/** The values that need no parser, which are nearly all of them. */
function simpleScalar(text: string): string | null | undefined {
  if (/^"[^"\\\r\n]*"$|^'[^'\r\n]*'$/.test(text)) return text.slice(1, -1);
  if (isNullWord(text)) return null;
  return /^[\p{L}\p{N}]/u.test(text) && !/[\r\n]|\s#|:(\s|$)/.test(text) ? text : undefined;
}

function simpleValue(source: string): unknown {
  const text = source.trim();
  if (text === '[]') return [];
  if (/^\[[^[\]{}"'\r\n]+\]$/.test(text)) {
    const flow = text
      .slice(1, -1)
      .split(',')
      .map((item) => simpleScalar(item.trim()) ?? undefined);
    return flow.includes(undefined) ? undefined : flow;
  }
  const list = /^[ \t]*\r?\n( *- )/.exec(source);
  if (!list?.[1]) return simpleScalar(text);
  const lead = list[1];
  const lines = source.split(/\r?\n/).slice(1);
  const items = lines.map((line) => (line.startsWith(lead) ? simpleScalar(line.slice(lead.length).trim()) : undefined));
  return items.includes(undefined) ? undefined : items;
}

/** Reads the values of one mapping, each on its own and only when asked. */
export class ValueReader {
  private readonly parsed = new Map<Entry, Parsed>();
  private readonly nodes = new Map<Entry, Node | string>();
  private aliasesLeft: number = limits.yamlAliases;

  constructor(
    private readonly text: string,
    private readonly mapping: Mapping,
  ) {}

  source(entry: Entry): string {
    return this.text.slice(entry.valueStart, entry.valueEnd);
  }

  /** The value's syntax tree, whose offsets count from `entry.start`; or why there is none. */
  node(entry: Entry): Node | string {
    const node = this.nodes.get(entry) ?? this.compose(entry);
    this.nodes.set(entry, node);
    return node;
  }

  private compose(entry: Entry): Node | string {
    const yaml = this.text.slice(entry.start, entry.valueEnd);
    if (nestsTooDeep(yaml)) return `it nests deeper than the limit of ${limits.nestingDepth}`;
    const source = mask(yaml).replace(/\r(?!\n)/g, '\n');
    const document = parseDocument(source, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false });
    const [error] = document.errors;
    if (error) return error.message;
    const value =
      isMap(document.contents) && document.contents.items.length === 1 ? document.contents.items[0]?.value : null;
    return isNode(value) ? value : 'it is not one key and its value';
  }

  read(entry: Entry): Parsed {
    let parsed = this.parsed.get(entry);
    if (!parsed) {
      parsed = this.parse(entry);
      this.parsed.set(entry, parsed);
    }
    return parsed;
  }

  private parse(entry: Entry): Parsed {
    const source = this.source(entry);
    const simple = simpleValue(source);
    if (simple !== undefined) return { raw: simple };
    let error: string;
    try {
      const node = this.node(entry);
      if (typeof node !== 'string') return { raw: this.rawOf(node, entry) };
      error = node;
    } catch (thrown) {
      error = (thrown as Error).message;
    }
    const text = /[\r\n]/.test(source) ? undefined : source.trim();
    // `[@kim, @bo]` is not YAML, and plainly a list.
    return { raw: /^\[@[^[\]{}"']*\]$/.test(text ?? '') ? text?.slice(1, -1).split(/\s*,\s*/) : text, error };
  }

  rawOf(node: unknown, entry: Entry): unknown {
    if (isScalar(node)) {
      const text = String(node.value ?? '');
      if (node.type === 'PLAIN' && isNullWord(text)) return null;
      return unmask(text);
    }
    if (isSeq(node)) return node.items.map((item) => this.rawOf(item, entry));
    if (isMap(node)) {
      return Object.fromEntries(
        node.items.map(({ key, value }) => [String(this.rawOf(key, entry)), this.rawOf(value, entry)]),
      );
    }
    return isAlias(node) ? this.follow(node.source, entry) : null;
  }

  private follow(anchor: string, from: Entry): unknown {
    if (this.aliasesLeft-- <= 0) throw new Error(`it follows more than the limit of ${limits.yamlAliases} aliases`);
    const owner = this.mapping.entries.findLast(
      (entry) => entry.start <= from.start && this.source(entry).includes(`&${anchor}`),
    );
    const root = owner && this.node(owner);
    let target: Node | undefined;
    if (typeof root === 'object') {
      visit(root, {
        Value: (_, node) => {
          if (node.anchor === anchor) target = node;
        },
      });
    }
    if (!owner || !target) throw new Error(`*${anchor} has no anchor above it`);
    return this.rawOf(target, owner);
  }
}
