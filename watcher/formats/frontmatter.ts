import { formatBytes, limits } from '../../schemas/model/limits.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { type Block, findBlock } from './block.ts';
import type { Format, Reading } from './format.ts';
import { lineEndOf, unfencedLines } from './lines.ts';
import { misplacedFault } from './misplaced.ts';
import { YamlKeys } from './yaml-keys.ts';

/** The first line of a merge conflict. One inside a code fence is somebody's example. */
function conflictLine(text: string): number | undefined {
  if (!text.includes('<<<<<<<')) return undefined;
  for (const { text: line, start, number } of unfencedLines(text))
    if (/^<{7}( |$)/.test(line)) return /^>{7}( |$)/m.test(text.slice(start)) ? number : undefined;
  return undefined;
}

export function conflictFault(text: string): Fault | undefined {
  const line = conflictLine(text);
  if (line === undefined) return undefined;
  return faultOf('conflict_markers', 'It has Git conflict markers. Resolve the conflict.', { line, column: 1 });
}

function blockFault(text: string, block: Block | undefined): Fault | undefined {
  if (!block) return undefined;
  const line = block.line - 1;
  if (!block.isClosed)
    return faultOf('unclosed_frontmatter', 'The frontmatter is never closed. End it with a line of `---`.', { line });
  return sizeFault(text, block);
}

export function sizeFault(text: string, block: Block): Fault | undefined {
  if (Buffer.byteLength(text.slice(block.start, block.end)) <= limits.frontmatterBytes) return undefined;
  const message = `The frontmatter is over the limit of ${formatBytes(limits.frontmatterBytes)}. Move some into the body.`;
  return faultOf('large_frontmatter', message, { line: block.line - 1 });
}

/** The keys of a block; none if it is too large. */
export function keysOf(text: string, block: Block | undefined): YamlKeys {
  const isReadable = block && !sizeFault(text, block);
  return new YamlKeys(text, isReadable ? block : { start: 0, end: 0, line: 1 });
}

/** The `title` key, else a heading that opens the body. */
export function titleOf(text: string, bodyStart: number, keys: Pick<YamlKeys, 'cell'>): string | undefined {
  const raw = keys.cell('title')?.raw;
  if (typeof raw === 'string' && raw.trim() !== '') return raw;
  const opening = text.slice(bodyStart, bodyStart + 1000);
  return /^\s*# +([^\r\n]+)/.exec(opening)?.[1]?.replace(/ #+ *$/, '');
}

/** What the guard sees of a file whose values are YAML keys. */
export function readingOf(
  text: string,
  keys: YamlKeys,
  title: string | undefined,
  outerFault: (lineKey: string | undefined, id: string | undefined) => Fault | undefined,
): Reading {
  const line = (keys.cell(ownKeys.id) ?? keys.cell(ownKeys.rev))?.line ?? 1;
  return {
    stamp: { id: keys.scalar(ownKeys.id), rev: keys.scalar(ownKeys.rev), line },
    request: keys.request(),
    notice: keys.scalar(ownKeys.notice),
    title,
    cell: (key) => keys.cell(key),
    keys: () => keys.names(),
    fault: ([...governed], id) => conflictFault(text) ?? outerFault(governed[0], id) ?? keys.fault(governed),
  };
}

function read(text: string): Reading {
  const block = findBlock(text);
  const keys = keysOf(text, block);
  return readingOf(
    text,
    keys,
    titleOf(text, block?.bodyStart ?? 0, keys),
    (lineKey, id) =>
      blockFault(text, block) ?? (lineKey === undefined ? undefined : misplacedFault(text, block, keys, lineKey, id)),
  );
}

/** Changes the keys of a file, which gets frontmatter if it had none and now needs it. */
function change(text: string, edit: (keys: YamlKeys) => string): string {
  const block = findBlock(text);
  if (block) return edit(new YamlKeys(text, block));
  const fence = `---${lineEndOf(text)}`;
  const framed = fence + fence + text;
  const changed = edit(new YamlKeys(framed, { start: fence.length, end: fence.length, line: 2 }));
  return changed === framed ? text : changed;
}

/** YAML between `---` lines at the top of a Markdown file. */
export const frontmatter: Format = {
  read,
  splice: (text, patch) => change(text, (keys) => keys.splice(patch)),
  transplant: (text, donor, names) => change(text, (keys) => keys.transplant(keysOf(donor, findBlock(donor)), names)),
};
