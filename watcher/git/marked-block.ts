import { lineEndOf } from '../formats/lines.ts';

/** A text with this workspace's marked lines replaced, or taken out. New ones go at `at`. */
export function withBlock(text: string, id: string, lines: readonly string[], at: 'top' | 'end'): string {
  const [open, close] = [`# >>> gradline ${id}`, `# <<< gradline ${id}`];
  const lineEnd = lineEndOf(text);
  const block = lines.length > 0 ? [open, ...lines, close, ''].join(lineEnd) : '';
  const marked = new RegExp(`${open}\\r?\\n[^]*?${close}(\\r?\\n|$)`);
  if (marked.test(text)) return text.replace(marked, () => block);
  if (block === '') return text;
  const whole = text === '' || (text.includes('\n') && (at === 'top' || text.endsWith('\n'))) ? text : text + lineEnd;
  const split = at === 'end' ? whole.length : whole.indexOf('\n') + 1;
  return whole.slice(0, split) + block + whole.slice(split);
}
