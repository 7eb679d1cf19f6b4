import type { Paragraph, Root } from 'mdast';
import { oneLine } from '../../schemas/model/text.ts';
import { inlineProperty } from '../formats/foreign.ts';
import { showPrices } from './dollars.ts';
import { type Extracts, textOf, walk } from './extracts.ts';

const maxLength = 140;
const properties = new RegExp(inlineProperty, 'gmu');

const toSummary = (text: string): string => oneLine(text.slice(0, 4 * maxLength), maxLength).toWellFormed();

/** What other tools put into a paragraph: comments, template tags, a callout's label, a block's id, highlights. */
const markup =
  /%%.*?(%%|$)|\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|^\[![\w-]+\][+-]?|^\[toc\]|^(:::|!!!)[^\n]*|\s\^[\w-]+$|==(?=\S)|(?<=\S)==/gis;

/** Frontmatter that has strayed into the body, a table that is not quite one, MDX, or a heading with no space. */
const notProse = /^([\w-]+: .*\n)+[\w-]+:( .*)?$|^\s*\|.*\|\s*$|^(import|export) .*(from |=)|^#{2,6}\S|^\+\+\+/m;

const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text.replace(/#\S+/g, ''));

/** A row of badges or links says nothing, and a line in bold is a heading. */
function isProse({ children }: Paragraph): boolean {
  const worded = children.filter((child) => hasWords(textOf(child)));
  const isLinks = worded.every(({ type }) => type === 'link' || type === 'linkReference');
  return !isLinks && !(worded.length === 1 && worded[0]?.type === 'strong' && !/[.!?。！？]$/.test(textOf(worded[0])));
}

/** The first paragraph that has words of its own. */
export function extractSummary(tree: Root): Pick<Extracts, 'summary'> {
  let summary = '';
  walk(tree, (node) => {
    if (summary !== '' || node.type !== 'paragraph') return summary === '' && node.type !== 'footnoteDefinition';
    const text = showPrices(textOf(node).slice(0, 2000)).replace(properties, '').replace(markup, '');
    if (hasWords(text) && isProse(node) && !notProse.test(text)) summary = toSummary(text);
    return false;
  });
  return { summary };
}

/** A summary from the frontmatter, which may have markup too. */
export function describedBy(text: string | undefined, extract: (body: string) => Extracts | object): string {
  if (!text || !/[[<*_`{#%=]/.test(text)) return toSummary(text ?? '');
  const found = extract(
    text
      .slice(0, 2000)
      .replace(/<\/?[a-z][^<>]*>/gi, ' ')
      .trim(),
  );
  return 'summary' in found ? found.summary : '';
}
