import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import type { Block } from './block.ts';
import type { Format } from './format.ts';
import { keysOf, readingOf, sizeFault } from './frontmatter.ts';
import { lineEndOf, linesOf } from './lines.ts';
import type { YamlKeys } from './yaml-keys.ts';

/** The first document of a YAML file. It is not closed if another follows. */
function documentIn(text: string): Block {
  const block: Block = { start: 0, end: text.length, line: 1, bodyStart: text.length, bodyLine: 1, isClosed: true };
  let [number, hasContent] = [0, false];
  for (const line of linesOf(text)) {
    number++;
    const isMarker = /^(---|\.\.\.)\s*(#.*)?$/.test(line.text);
    if (isMarker && hasContent)
      return { ...block, end: line.start, bodyLine: number, isClosed: !/^\s*[^\s#]/m.test(text.slice(line.end)) };
    if (isMarker) Object.assign(block, { start: line.end, line: number + 1 });
    else hasContent ||= /^\s*[^\s#%]/.test(line.text);
  }
  return block;
}

function outerFault(text: string, block: Block): Fault | undefined {
  if (!block.isClosed)
    return faultOf('invalid_yaml', 'It holds several YAML documents. Keep one in each file.', { line: block.bodyLine });
  const fault = sizeFault(text, block);
  return fault && { ...fault, line: 1 };
}

/** New lines need a line end before them. A file that had no final one is left with none. */
function change(text: string, edit: (keys: YamlKeys) => string): string {
  const lineEnd = /[^\r\n]$/.test(text.slice(-1)) ? lineEndOf(text) : '';
  const changed = edit(keysOf(text + lineEnd, documentIn(text + lineEnd)));
  return changed.slice(0, changed.length - lineEnd.length);
}

/** A whole file of YAML, governed like frontmatter. */
export const yamlFile: Format = {
  read(text) {
    const block = documentIn(text);
    const keys = keysOf(text, block);
    return readingOf(text, keys, keys.scalar('title') ?? keys.scalar('name'), () => outerFault(text, block));
  },
  splice: (text, patch) => change(text, (keys) => keys.splice(patch)),
  transplant(text, donor, names) {
    const whole = donor + (/[^\r\n]$/.test(donor.slice(-1)) ? '\n' : '');
    return change(text, (keys) => keys.transplant(keysOf(whole, documentIn(whole)), names));
  },
};
