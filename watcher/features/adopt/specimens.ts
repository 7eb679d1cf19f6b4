import { configFileName } from '../../../schemas/model/config.ts';
import type { Fault } from '../../../schemas/model/notice.ts';
import { ownKeys } from '../../../schemas/model/record.ts';
import { foldCase, foldWord } from '../../../schemas/model/text.ts';
import { isBlank } from '../../../schemas/rules/fields.ts';
import { nearest } from '../../../schemas/rules/nearest.ts';
import { readContent } from '../../formats/content.ts';
import type { Reading } from '../../formats/format.ts';
import { formatOf, openDocument } from '../../formats/formats.ts';
import type { Report } from '../../system/report.ts';
import { progress } from '../../system/report.ts';
import { slicer } from '../../system/slices.ts';
import { conflictCopyFault, conflictOriginalOf } from '../../tree/conflict-copies.ts';
import { byText } from '../../tree/paths.ts';
import type { Tree } from '../../tree/tree.ts';
import { isKnownWord, stageOf } from './vocabulary.ts';

/** A file that could hold a record, as it is. */
export interface Specimen {
  path: string;
  reading: Reading | undefined;
  fault: Fault | undefined;
}

export async function readSpecimens(
  tree: Tree,
  folder: string,
  skips: (path: string) => boolean,
  report: Report,
): Promise<Specimen[]> {
  const files = [...tree.list(folder, skips)]
    .filter(([path]) => formatOf(path) && path !== configFileName)
    .sort(([a], [b]) => byText(a, b));
  const [advance, pause] = [progress(report, 'reading', files.length), slicer()];
  const specimens: Specimen[] = [];
  for (const [path, stat] of files) {
    const original = conflictOriginalOf(path);
    const content = original === undefined ? readContent(tree, path, stat) : conflictCopyFault(original);
    const opened = Buffer.isBuffer(content) ? openDocument(path, content) : content;
    if (opened)
      specimens.push(
        'reading' in opened
          ? { path, reading: opened.reading, fault: undefined }
          : { path, reading: undefined, fault: opened },
      );
    advance(specimens.length);
    await pause();
  }
  advance(files.length);
  return specimens;
}

/** The values under a key, as text. */
export function wordsUnder(reading: Reading | undefined, key: string): string[] {
  return [reading?.cell(key)?.raw]
    .flat()
    .filter((item): item is string => typeof item === 'string' && !isBlank(item))
    .map((item) => item.trim());
}

/** Texts that are the same once folded, under their commonest spelling and the commonest first. */
export function tally(texts: Iterable<string>, fold: (text: string) => string = foldWord): Map<string, number> {
  const groups = new Map<string, Map<string, number>>();
  for (const text of texts) {
    const spellings = groups.get(fold(text)) ?? new Map<string, number>();
    groups.set(fold(text), spellings.set(text, (spellings.get(text) ?? 0) + 1));
  }
  const commonestFirst = (counts: Iterable<[string, number]>): [string, number][] =>
    [...counts].sort((a, b) => b[1] - a[1]);
  return new Map(
    commonestFirst(
      [...groups.values()].map((spellings) => [
        commonestFirst(spellings)[0]?.[0] ?? '',
        [...spellings.values()].reduce((sum, count) => sum + count),
      ]),
    ),
  );
}

/** The keys that the files use, with the number of files that have each. */
export function keysIn(specimens: readonly Specimen[]): Map<string, number> {
  const reserved: string[] = Object.values(ownKeys);
  return tally(
    specimens.flatMap(({ reading }) => reading?.keys?.() ?? []).filter((key) => !reserved.includes(key)),
    foldCase,
  );
}

/** Rare values that look like slips for a much commoner one. Short words and numbered ones differ little by nature. */
export function nearMisses(counts: ReadonlyMap<string, number>): Map<string, string> {
  const misses = new Map<string, string>();
  for (const [value, count] of counts) {
    const commoner = [...counts]
      .filter(([word, other]) => other >= (stageOf(word) ? count + 1 : 3 * count))
      .map(([word]) => word);
    const meant = count > 3 && count * 20 > Math.max(...counts.values()) ? undefined : nearest(value, commoner);
    const isOpposite = [value, meant ?? ''].some(
      (word, at, pair) => foldWord(word).replace(/^(un|in|de|re)/, '') === foldWord(pair[1 - at] ?? ''),
    );
    if (meant !== undefined && !isOpposite && /^\P{N}{4,}$/u.test(meant) && !isKnownWord(value))
      misses.set(value, meant);
  }
  return misses;
}
