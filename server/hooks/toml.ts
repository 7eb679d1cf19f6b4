// Adds to a TOML text and takes out again, leaving every other byte. TOML lets a table be opened only once, so where
// one exists an entry must go inside it, in the form that it has.
import { type AST, parseTOML } from 'toml-eslint-parser';
import { lineEndOf } from '../../watcher/formats/lines.ts';

type Holder = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;

/** A table's header or a key, with its whole path. */
export interface Entry {
  path: string[];
  node: AST.TOMLTable | AST.TOMLKeyValue;
}

function entriesOf({ body }: Holder, above: string[]): Entry[] {
  return body.flatMap((node) => {
    const path = [...above, ...node.key.keys.map((key) => (key.type === 'TOMLBare' ? key.name : key.value))];
    const inner = node.type === 'TOMLTable' ? node : node.value;
    const isHolder = inner.type === 'TOMLTable' || inner.type === 'TOMLInlineTable';
    return [{ path, node }, ...(isHolder ? entriesOf(inner, path) : [])];
  });
}

/** The entries at or below a path. Throws if the text is not TOML. */
export function entriesAt(text: string, path: readonly string[]): Entry[] {
  return entriesOf(parseTOML(text, { tomlVersion: '1.1' }).body[0], []).filter((entry) =>
    path.every((key, at) => entry.path[at] === key),
  );
}

const splice = (text: string, from: number, to: number, put = ''): string => text.slice(0, from) + put + text.slice(to);

/** With `key = value` in a top-level table; undefined if nothing has opened that table, so that a header is free to. */
export function withKey(text: string, table: string, key: string, value: string): string | undefined {
  const opening = entriesAt(text, [table]).find(
    ({ node }) => node.type === 'TOMLKeyValue' || node.key.keys.length === 1,
  );
  const node = opening?.node;
  if (node?.parent.type !== 'TOMLTopLevelTable') return undefined;
  const [start] = node.range;
  const lineEnd = lineEndOf(text);
  if (node.type === 'TOMLTable') {
    const at = start + text.slice(start).search(/\r?\n|$/);
    return splice(text, at, at, `${lineEnd}${key} = ${value}`);
  }
  if (node.key.keys.length > 1) {
    const at = node.range[1] + text.slice(node.range[1]).search(/\r?\n|$/);
    return splice(text, at, at, `${lineEnd}${table}.${key} = ${value}`);
  }
  const first = node.value.type === 'TOMLInlineTable' ? node.value.body[0] : undefined;
  const at = first?.range[0] ?? node.value.range[0] + 1;
  return splice(text, at, at, `${key} = ${value}${first ? ', ' : ''}`);
}

/** Undoes `withKey`. */
export function withoutKey(text: string, node: AST.TOMLKeyValue): string {
  const [start, end] = node.range;
  if (node.parent.type !== 'TOMLInlineTable') return text.slice(0, start).replace(/\r?\n[ \t]*$/, '') + text.slice(end);
  const { body } = node.parent;
  const [previous, next] = [body[body.indexOf(node) - 1], body[body.indexOf(node) + 1]];
  return next ? splice(text, start, next.range[0]) : splice(text, previous?.range[1] ?? start, end);
}

/** The comma stays after it also in an empty list, which tells that list from one that `withKey` made. */
export function withItem(text: string, { range: [start] }: AST.TOMLArray, item: string): string {
  return splice(text, start + 1, start + 1, `${item}, `);
}

/** Undoes `withItem`; undefined if no comma follows the item. */
export function withoutItem(text: string, { range: [start, end] }: AST.TOMLContentNode): string | undefined {
  const comma = /^\s*, ?/.exec(text.slice(end));
  return comma ? splice(text, start, end + comma[0].length) : undefined;
}
