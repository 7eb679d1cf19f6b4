import { isNode, isSeq, type Node, type YAMLSeq } from 'yaml';
import { type Item, itemsIn, textOfItem, type Written } from './format.ts';
import { linesOf } from './lines.ts';
import type { Entry } from './yaml-entries.ts';
import { renderInPlaceOf, renderItem, renderScalar } from './yaml-render.ts';
import type { ValueReader } from './yaml-values.ts';

/** Puts `text` in place of the offsets from `start` up to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export interface SpliceContext {
  text: string;
  values: ValueReader;
  indent: string;
  lineEnd: string;
}

export function applyEdits(text: string, edits: readonly Edit[]): string {
  let result = '';
  let at = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return result + text.slice(at);
}

export function renderValue(value: Written): string {
  if (Array.isArray(value)) return `[${value.map((item) => renderItem(item)).join(', ')}]`;
  return value === null ? '' : renderScalar(value);
}

/** Where a node's own text is, without the white space that a block's range takes in. */
function spanOf({ text }: SpliceContext, entry: Entry, node: Node): [number, number] {
  const start = entry.start + (node.range?.[0] ?? 0);
  return [start, start + text.slice(start, entry.start + (node.range?.[1] ?? 0)).trimEnd().length];
}

function leavesOf(node: Node): Node[] {
  return isSeq(node) ? node.items.filter(isNode) : [node];
}

/** The comments between two offsets, as lines of their own. A `#` inside one of `nodes` is not a comment. */
function commentLines(context: SpliceContext, entry: Entry, nodes: Node[], from: number, to: number): string {
  const spans = nodes.map((node) => spanOf(context, entry, node)).filter(([start]) => start >= from && start < to);
  const blanked = spans.map(([start, end]) => ({ start: start - from, end: end - from, text: '' }));
  const comments = applyEdits(context.text.slice(from, to), blanked).match(/(?<=^|\s)#[^\r\n]*/g) ?? [];
  return comments.map((comment) => context.indent + comment + context.lineEnd).join('');
}

/** For each new item, the old node that already says it; the spelling of those is kept. */
function matchItems(context: SpliceContext, entry: Entry, old: Node[], items: Item[]): (Node | undefined)[] {
  const unused = new Map(old.map((node) => [textOfItem(context.values.rawOf(node, entry)), node]));
  return items.map(textOfItem).map((item) => {
    const node = unused.get(item);
    unused.delete(item);
    return node;
  });
}

function rewriteBlockList(context: SpliceContext, entry: Entry, list: YAMLSeq, items: Item[]): Edit {
  const { text, lineEnd } = context;
  const old = leavesOf(list);
  const dashLines = [...linesOf(text, entry.start, entry.end)].filter((line) => /^\s*-(\s|$)/.test(line.text));
  const margin = /^\s*/.exec(dashLines[0]?.text ?? '')?.[0];
  // An item's lines run from its dash to the next dash at the same margin.
  const starts = dashLines.filter((line) => line.text.startsWith(`${margin}-`)).map(({ start }) => start);
  const spans = new Map(
    old.map((node, at): [Node, [number, number]] => [node, [starts[at] ?? entry.end, starts[at + 1] ?? entry.end]]),
  );
  const kept = matchItems(context, entry, old, items);
  const lines = items.map((item, index) => {
    const span = kept[index] && spans.get(kept[index]);
    return span ? text.slice(...span) : `${margin}- ${renderItem(item)}${lineEnd}`;
  });
  for (const node of kept) if (node) spans.delete(node);
  const orphans = [...spans].map(([node, span]) => commentLines(context, entry, [node], ...span));
  return { start: starts[0] ?? entry.end, end: entry.end, text: [...lines, ...orphans].join('') };
}

/** Takes a key's lines out, and leaves the comments that were on them. */
export function removeEntry(context: SpliceContext, entry: Entry): Edit[] {
  const node = context.values.node(entry);
  if (typeof node === 'string') return [{ start: entry.start, end: entry.end, text: '' }];
  if (node.anchor) {
    // Another key may refer to it, so the key stays, with no value.
    const [start, end] = spanOf(context, entry, node);
    return [{ start, end, text: '' }];
  }
  return [
    {
      start: entry.start,
      end: entry.end,
      text: commentLines(context, entry, leavesOf(node), entry.valueStart, entry.end),
    },
  ];
}

/** Gives a key another value in the style of its old one: the same quotes, list form, anchor and comments. */
export function replaceValue(context: SpliceContext, entry: Entry, value: Written): Edit[] {
  const { text } = context;
  const node = context.values.node(entry);
  if (typeof node === 'string')
    return [{ start: entry.valueStart, end: entry.valueEnd, text: ` ${renderValue(value)}` }];
  const items = itemsIn(value);
  if (isSeq(node) && !node.flow) return [rewriteBlockList(context, entry, node, items)];
  const [start, end] = spanOf(context, entry, node);
  if (start === end) {
    const [lead = '', properties = ''] =
      /^((?:[ \t]+[&!]\S+)*)(?: (?![ \t]*#))?/.exec(text.slice(entry.valueStart, entry.valueEnd)) ?? [];
    return [
      {
        start: entry.valueStart + properties.length,
        end: entry.valueStart + lead.length,
        text: ` ${renderValue(value)}`,
      },
    ];
  }
  if (!isSeq(node) && !Array.isArray(value) && value !== null)
    return [{ start, end, text: renderInPlaceOf(text.slice(start, end), value) }];
  const kept = isSeq(node) ? matchItems(context, entry, leavesOf(node), items) : [];
  const spelled = items.map((item, index) => {
    const old = kept[index];
    return old ? text.slice(...spanOf(context, entry, old)) : renderItem(item);
  });
  return [
    { start, end, text: `[${spelled.join(', ')}]` },
    { start: entry.end, end: entry.end, text: commentLines(context, entry, leavesOf(node), start, end) },
  ];
}
