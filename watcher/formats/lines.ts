export interface Line {
  /** Without its line end. */
  text: string;
  start: number;
  /** Just past its line end. */
  end: number;
}

/** The lines of `text` from offset `from` up to `to`. LF, CRLF and a lone CR all end a line. */
export function* linesOf(text: string, from = 0, to: number = text.length): Generator<Line> {
  const lineEnd = /\r\n?|\n/g;
  for (let start = from; start < to; ) {
    lineEnd.lastIndex = start;
    const match = lineEnd.exec(text);
    const end = match ? lineEnd.lastIndex : text.length;
    yield { text: text.slice(start, match?.index), start, end };
    start = end;
  }
}

/** The line end that new lines should have. */
export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** The number of the line that an offset is on. */
export function lineAt(text: string, offset: number): number {
  return 1 + (text.slice(0, offset).match(/\r\n?|\n/g)?.length ?? 0);
}

/** `lineAt` for many offsets of one text. It counts on from the last, so it is quick while they rise. */
export function lineCounter(text: string, firstLine = 1): (offset: number) => number {
  let [last, line] = [0, firstLine];
  return (offset) => {
    if (offset < last) [last, line] = [0, firstLine];
    [last, line] = [offset, line + lineAt(text.slice(last, offset), offset - last) - 1];
    return line;
  };
}

/** The lines that are not in a code fence, where they would be somebody's example, each with its number. */
export function* unfencedLines(text: string): Generator<Line & { number: number }> {
  let fence: string | undefined;
  let number = 0;
  for (const line of linesOf(text)) {
    number++;
    const marker = /^ {0,3}(`{3,}|~{3,})/.exec(line.text)?.[1];
    if (marker) fence = fence === undefined ? marker : marker.startsWith(fence) ? undefined : fence;
    else if (fence === undefined) yield { ...line, number };
  }
}
