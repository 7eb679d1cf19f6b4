import type { Nodes as HtmlNodes } from 'hast';
import { defaultSchema, sanitize } from 'hast-util-sanitize';
import type { ListItem, Parents, Root, TableRow } from 'mdast';
import { defaultHandlers, type Handlers, toHast } from 'mdast-util-to-hast';
import type { Rendered } from '../../schemas/api/page-calls.ts';
import { limits } from '../../schemas/model/limits.ts';
import { showPrices } from './dollars.ts';
import { type Link, walk } from './extracts.ts';
import { linkIn } from './links.ts';
import { parseBody } from './pipeline.ts';

/** No scheme but these leaves the page, and a link to a file is data, never an address. */
const schema = {
  ...defaultSchema,
  protocols: { href: ['http', 'https', 'mailto'], src: ['http', 'https'] },
  attributes: {
    ...defaultSchema.attributes,
    '*': ['align', 'checked', 'title', 'alt', 'start', 'dataPath', 'dataAnchor', 'dataTarget'],
  },
};

/** The library's own look through all siblings for each item or row. These hand them a parent with none to speak of. */
const handlers: Handlers = {
  listItem: (state, item: ListItem, list?: Parents) =>
    defaultHandlers.listItem(state, item, list && { ...list, children: [] }),
  tableRow: (state, row: TableRow, table?: Parents) =>
    defaultHandlers.tableRow(state, row, table && ({ ...table, children: table.children.slice(0, 1) } as Parents)),
};

function flattened(node: HtmlNodes): Rendered[] {
  if (node.type === 'text') return [showPrices(node.value)];
  if (node.type === 'root') return node.children.flatMap(flattened);
  if (node.type !== 'element') return [];
  const props = Object.fromEntries(
    Object.entries(node.properties).flatMap(([name, value]) =>
      value === false || value == null ? [] : [[name, showPrices(String(value))]],
    ),
  );
  return [{ tag: node.tagName, props, children: node.children.flatMap(flattened) }];
}

/** Short rows are filled up to their table's width. The library spreads an item's children into one call, which has a limit. */
function isTooBig(tree: Root): boolean {
  let count = 0;
  walk(tree, (node): undefined => {
    count +=
      node.type === 'table' ? node.children.length * (node.align?.length ?? 0) : Number(node.type !== 'tableCell');
    if (node.type === 'paragraph') count += node.children.length - 1;
  });
  return count > limits.renderedNodes;
}

/** A note's body as sanitised elements. HTML in it is shown as the text that it is. */
export function render(body: string, resolve: (link: Link) => string | undefined): Rendered[] {
  // Every other call waits while a page is made.
  const tree = Buffer.byteLength(body) > limits.renderedBytes ? undefined : parseBody(body);
  if (!tree || 'deepLine' in tree || isTooBig(tree)) return [{ tag: 'pre', props: {}, children: [body] }];
  const defined = new Map<string, Link | undefined>();
  walk(tree, (node): undefined => {
    if (node.type === 'list')
      node.spread ||= node.children.some(({ spread, children }) => spread ?? children.length > 1);
    if (node.type === 'definition') defined.set(node.identifier, linkIn(node, body));
  });
  walk(tree, (node): undefined => {
    const link =
      node.type === 'linkReference' || node.type === 'imageReference'
        ? defined.get(node.identifier)
        : linkIn(node, body);
    if (link)
      node.data = {
        hProperties: {
          href: undefined,
          src: undefined,
          dataTarget: link.target,
          dataPath: resolve(link),
          dataAnchor: link.anchor,
        },
      };
    if (node.type === 'html' && /^<br ?\/?>$/i.test(node.value)) Object.assign(node, { type: 'break' });
    else if (node.type === 'html')
      Object.assign(
        node,
        /^<!--(?:(?!-->).)*-->$/s.test(node.value.trim())
          ? { type: 'text', value: '' }
          : { type: node.value.includes('\n') ? 'code' : 'inlineCode' },
      );
    else if (node.type === 'math' || node.type === 'inlineMath')
      Object.assign(node, { type: node.type === 'math' ? 'code' : 'inlineCode', data: undefined });
  });
  return flattened(sanitize(toHast(tree, { handlers }), schema));
}
