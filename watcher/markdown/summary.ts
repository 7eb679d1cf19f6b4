import type { Root } from 'mdast';
import { oneLine } from '../../schemas/model/text.ts';
import { inlineProperty } from '../formats/foreign.ts';
import { showPrices } from './dollars.ts';
import { type Extracts, textOf, walk } from './extracts.ts';

const maxLength = 140;
const properties = new RegExp(inlineProperty, 'gmu');

export function toSummary(text: string): string {
  return oneLine(text.slice(0, 4 * maxLength), maxLength).toWellFormed();
}

/** The first paragraph that has words of its own: not only tags, properties, a comment or a callout's label. */
export function extractSummary(tree: Root): Pick<Extracts, 'summary'> {
  let summary = '';
  walk(tree, (node) => {
    if (summary !== '' || node.type !== 'paragraph') return summary === '';
    const text = showPrices(textOf(node).slice(0, 2000))
      .replace(properties, '')
      .replace(/%%.*?(%%|$)|\{\{[<%].*?\}\}|^\[![\w-]+\][+-]?|\s\^[\w-]+$/gs, '');
    if (/[\p{L}\p{N}]/u.test(text.replace(/#\S+/g, ''))) summary = toSummary(text);
    return false;
  });
  return { summary };
}
