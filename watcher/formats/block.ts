import { linesOf } from './lines.ts';

/** Where a Markdown file's frontmatter is. */
export interface Block {
  /** The offsets of the YAML between the fences. */
  start: number;
  end: number;
  /** The line number at `start`. */
  line: number;
  bodyStart: number;
  bodyLine: number;
  /** False when the opening fence has no partner. `end` is then the end of the first paragraph. */
  isClosed: boolean;
}

const keyLike = /^\s*[^\s#>*-][^:：]{0,200}[:：]/;

/** Finds the frontmatter. Blank lines may stand above it, and so may the invisible signs that pasting brings. */
export function findBlock(text: string): Block | undefined {
  if (!/^[\s\p{Cf}]*---/u.test(text)) return undefined;
  let block: Block | undefined;
  let number = 0;
  let hasKey = false;
  let hasProse = false;
  let isFirstParagraph = true;
  for (const line of linesOf(text)) {
    number++;
    const bare = (block ? line.text : line.text.replace(/\p{Cf}/gu, '')).trimEnd();
    if (!block) {
      if (bare === '') continue;
      if (!/^---(ya?ml)?$/.test(bare)) return undefined;
      block = { start: line.end, end: line.end, line: number + 1, bodyStart: 0, bodyLine: 1, isClosed: false };
    } else if (bare === '---' || bare === '...') {
      // Two rules with only prose between them are part of the body.
      if (hasProse && !hasKey) return undefined;
      return { ...block, end: line.start, bodyStart: line.end, bodyLine: number + 1, isClosed: true };
    } else {
      hasKey ||= keyLike.test(bare);
      hasProse ||= bare !== '' && !bare.trimStart().startsWith('#');
      isFirstParagraph &&= bare !== '';
      if (isFirstParagraph && hasKey) block.end = line.end;
    }
  }
  return block && block.end > block.start ? block : undefined;
}

/** For readers of the body, to whom frontmatter that is never closed is part of it. */
export function closedBlock(text: string): Block | undefined {
  const block = findBlock(text);
  return block?.isClosed ? block : undefined;
}
