// A record's keys where gradline does not guard them. Writing them again at the top would give the file two statuses.
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { foldCase } from '../../schemas/model/text.ts';
import type { Block } from './block.ts';
import { findForeignBlock, inlineProperty } from './foreign.ts';
import { unfencedLines } from './lines.ts';
import type { YamlKeys } from './yaml-keys.ts';

const inYaml =
  'gradline guards only YAML frontmatter, so move it there: `key: value`, between two lines of `---` at the top.';

function buried(key: string, line: number, block: Block | undefined): Fault {
  const message = block
    ? `It has a second frontmatter, with ${key}, and only the first counts. Join the two into one block at the top.`
    : `Its frontmatter, with ${key}, is not at the top, so it does not count. Make its opening \`---\` the first line.`;
  return faultOf('misplaced_frontmatter', message, { line });
}

/** `lineKey` is the key that crosses the line, and `id` the record whose file this is. */
export function misplacedFault(
  text: string,
  block: Block | undefined,
  top: YamlKeys,
  lineKey: string,
  id: string | undefined = top.scalar(ownKeys.id),
): Fault | undefined {
  const bodyStart = block?.bodyStart ?? 0;
  const isBare = !top.cell(lineKey) && !top.cell(ownKeys.id);
  if (!isBare && (id === undefined || !text.includes(id, bodyStart))) return undefined;
  const isWanted = (key = ''): boolean => isBare && [foldCase(lineKey), ownKeys.id].includes(foldCase(key));
  const foreign = block ? undefined : findForeignBlock(text);
  const words =
    foreign && (foreign.values ? Object.keys(foreign.values) : text.slice(0, foreign.end).split(/[^\p{L}\p{N}_-]+/u));
  if (foreign && words?.some(isWanted))
    return faultOf('foreign_frontmatter', `Its ${lineKey} is in ${foreign.form}. ${inYaml}`);

  /** Since the last rule there have been only lines of YAML. */
  let isInBlock = block !== undefined;
  let found: Fault | undefined;
  for (const { text: line, start, number } of unfencedLines(text)) {
    if (start < bodyStart) continue;
    const [, key, value = ''] = /^([^\s:]{1,60}):(?:\s+["']?([^\s"']*)|$)/.exec(line) ?? [];
    if (key === ownKeys.id && (isBare || value === id)) return buried(key, number, block);
    if (isWanted(inlineProperty.exec(line)?.[1]))
      return faultOf('foreign_frontmatter', `Its ${lineKey} is in \`key:: value\`. ${inYaml}`, { line: number });
    if (/^(---|\.\.\.)\s*$/.test(line)) {
      if (found) return found;
      isInBlock = true;
    } else if (key === undefined && /^[^\s#-]/.test(line)) [isInBlock, found] = [false, undefined];
    else if (isInBlock && isWanted(key)) found = buried(lineKey, number, block);
  }
  return undefined;
}
