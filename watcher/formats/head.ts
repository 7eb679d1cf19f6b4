import { foldCase } from '../../schemas/model/text.ts';
import { closedBlock } from './block.ts';
import { type ForeignBlock, findForeignBlock } from './foreign.ts';
import { keysOf } from './frontmatter.ts';
import { lineAt } from './lines.ts';
import type { YamlKeys } from './yaml-keys.ts';

/** A note's properties, in whatever form it has them, for those who only read. */
export interface Head {
  keys: Pick<YamlKeys, 'cell' | 'names' | 'sources' | 'slips'>;
  bodyStart: number;
  /** Its form, unless that is YAML. */
  foreign?: ForeignBlock;
}

function foreignKeys(text: string, { start, end, values = {} }: ForeignBlock): Head['keys'] {
  const names = Object.keys(values);
  const startOf = (name: string): number => Math.max(start, text.slice(0, end).indexOf(name, start));
  // Zola keeps tags under `taxonomies`, and Hugo a page's own keys under `params`.
  const tables = [values, values.taxonomies, values.params].flatMap((table) => Object.entries(table ?? {}));
  return {
    names: () => names,
    cell(key) {
      const found = tables.find(([name]) => foldCase(name) === foldCase(key));
      return found && { raw: found[1], line: lineAt(text, startOf(found[0])) };
    },
    sources: () =>
      (end > start ? names : []).map((name) => ({
        key: foldCase(name),
        source: text.slice(startOf(name), end),
        start: startOf(name),
        line: lineAt(text, startOf(name)),
      })),
    slips: () => [],
  };
}

export function headOf(text: string): Head {
  const block = closedBlock(text);
  const foreign = block ? undefined : findForeignBlock(text);
  return foreign
    ? { keys: foreignKeys(text, foreign), bodyStart: foreign.bodyStart, foreign }
    : { keys: keysOf(text, block), bodyStart: block?.bodyStart ?? 0 };
}

export const bodyStartOf = (text: string): number => (closedBlock(text) ?? findForeignBlock(text))?.bodyStart ?? 0;
