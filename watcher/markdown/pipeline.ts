import type { Root } from 'mdast';
import { markdownToMdast } from 'satteri';
import { type Plugin, type Processor, unified } from 'unified';
import { extractLinks } from './body-links.ts';
import { hidePrices } from './dollars.ts';
import type { Extracts } from './extracts.ts';
import { deepLineIn, deepLineOf } from './nesting.ts';
import { extractOutline } from './outline.ts';
import { extractSummary } from './summary.ts';

const features = { gfm: true, frontmatter: false, math: true, wikilinks: true };

/** The parser of the pipeline: satteri yields the tree that remark-parse does, natively and many times faster. */
function satteriParse(this: Processor): void {
  this.parser = (text): Root => markdownToMdast(hidePrices(text), { features }) as Root;
}

/** The plugin that keeps what an extractor finds with the file. */
function pluginOf(extractor: (tree: Root, source: string) => Partial<Extracts>): Plugin<[], Root> {
  return () => (tree, file) => void Object.assign(file.data, extractor(tree, String(file)));
}

const processor = unified()
  .use(satteriParse)
  .use([extractLinks, extractOutline, extractSummary].map(pluginOf))
  .freeze();

export const nothingFound = (): Extracts => ({ summary: '', links: [], headings: [], blocks: [], tags: [] });

/** Runs the extractors over a tree of `source`, whichever parser made it. */
export function extractFrom(tree: Root, source: string): Extracts {
  const found = nothingFound();
  // No plugin is asynchronous, so the callback has run by the time this returns.
  processor.run(tree, source, (error, _tree, file) => {
    if (error) throw error;
    Object.assign(found, file?.data);
  });
  return found;
}

/** A note's body as a tree, or the line on which it nests too deep to be read. */
export function parseBody(body: string): Root | { deepLine: number } {
  // The parser drops a leading byte order mark and counts its offsets without it.
  const source = body.replace(/^\ufeff/, ' ');
  let deepLine = deepLineIn(source);
  const tree = deepLine === undefined ? (processor.parse(source) as Root) : undefined;
  deepLine ??= tree && deepLineOf(tree);
  return tree && deepLine === undefined ? tree : { deepLine: deepLine ?? 1 };
}

/** What a note's body holds. */
export function extract(body: string): Extracts | { deepLine: number } {
  const tree = parseBody(body);
  return 'deepLine' in tree ? tree : extractFrom(tree, body);
}
