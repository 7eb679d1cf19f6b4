import { Document, isCollection, isMap, isNode, parseDocument, visit } from 'yaml';
import { configFileName } from '../../../schemas/model/config.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { TypeDefinition } from '../../../schemas/model/type.ts';
import { lineEndOf } from '../../formats/lines.ts';

/** A type as it stands under `types:`, in the template's style. */
export function typeText(name: string, definition: TypeDefinition, indent = '  '): string {
  const isEmpty = (value: unknown): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  const document = new Document(
    { [name]: Object.fromEntries(Object.entries(definition).filter(([, value]) => !isEmpty(value))) },
    { aliasDuplicateObjects: false },
  );
  visit(document, {
    Collection(_, node, path) {
      const key = String((path.at(-1) as { key?: unknown }).key);
      node.flow = path.length > 5 || (path.length === 5 && !['fields', 'operations'].includes(key));
    },
  });
  return document
    .toString({ lineWidth: 0, flowCollectionPadding: false })
    .replace(/(?<=: )\{(.*)\}$/gm, '{ $1 }')
    .replace(/^(?=.)/gm, indent);
}

/** gradline.yaml with one type added or replaced, and every other byte as it was. */
export function withType(text: string, name: string, definition: TypeDefinition): string {
  const root = parseDocument(text).contents;
  const pair = isMap(root) ? root.items.find(({ key }) => String(key) === 'types') : undefined;
  const lineStart = (at: number): number => text.lastIndexOf('\n', at - 1) + 1;
  const lineEnd = (at: number): number => {
    const end = text.indexOf('\n', text.slice(0, at).trimEnd().length);
    return end < 0 ? text.length : end + 1;
  };
  const splice = (start: number, end: number, lines: string): string => {
    const head = text.slice(0, start);
    return (
      head + (/[^\n]$/.test(head.slice(-1)) ? `\n${lines}` : lines).replaceAll('\n', lineEndOf(text)) + text.slice(end)
    );
  };
  const rangeOf = (node: unknown): number[] => (isNode(node) && node.range) || [];
  const types = pair?.value;
  if (!pair) return splice(text.length, text.length, `types:\n${typeText(name, definition)}`);
  if (!isCollection(types) || types.items.length === 0) {
    const [start = 0, keyEnd = 0] = rangeOf(pair.key);
    const end = lineEnd(Math.max(keyEnd, rangeOf(types)[1] ?? 0));
    return splice(
      lineStart(start),
      end,
      `types:${/ +#.*/.exec(text.slice(start, end))?.[0] ?? ''}\n${typeText(name, definition)}`,
    );
  }
  if (!isMap(types) || types.flow)
    throw new Problem(
      'invalid_config',
      `The types in ${configFileName} are on one line, so none can be added.`,
      'Give each a line of its own.',
    );
  const [first = 0] = rangeOf(types.items[0]?.key);
  const old = types.items.find(({ key }) => String(key) === name);
  const end = lineEnd(rangeOf((old ?? types.items.at(-1))?.value)[1] ?? 0);
  return splice(
    old ? lineStart(rangeOf(old.key)[0] ?? 0) : end,
    end,
    typeText(name, definition, text.slice(lineStart(first), first)),
  );
}
