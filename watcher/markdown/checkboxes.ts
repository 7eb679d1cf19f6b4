import { unfencedLines } from '../formats/lines.ts';
import { sectionsOf } from './sections.ts';

export interface Checkbox {
  line: number;
  text: string;
  checked: boolean;
  heading: string;
}

/** Any one character makes a box, as in Obsidian, and only an x ticks it. */
const box = /^[\s>]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[(.)\](?:\s+(.*)|$)/u;

export function checkboxesOf(text: string, bodyStart: number): Checkbox[] {
  const boxes = [...(/\[.\]/u.test(text) ? unfencedLines(text) : [])].filter(
    (line) => line.start >= bodyStart && box.test(line.text),
  );
  const sections = boxes.length > 0 ? sectionsOf(text, bodyStart) : [];
  return boxes.map(({ text: whole, start, number }) => {
    const [, mark = '', words = ''] = box.exec(whole) ?? [];
    const heading = sections.findLast((section) => section.start <= start)?.text ?? '';
    return { line: number, text: words.trim(), checked: mark.toLowerCase() === 'x', heading };
  });
}
