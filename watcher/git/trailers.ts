// The `Gradline:` trailers in commit messages, also in those that a squash has joined.

export interface Commit {
  id: string;
  author: string;
  writtenMs: number;
  message: string;
}

export interface Trailer extends Omit<Commit, 'message'> {
  /** What follows the key. */
  text: string;
}

export const trailerKey = 'Gradline';

const ours = new RegExp(`^${trailerKey}[ \\t]*[:：](.*)$`, 'is');
/** What may follow a trailer in its paragraph: others, Git's own remarks, and the rules and bullets that hosts add. */
const mayFollow = /^([\w-]+ ?[:：]|\(cherry picked from|#|[-*] |-{3,}$|(close|fixe|resolve|ref)s? )/i;
/** `git merge --squash` lists the commits as `git log` does: the newest first, each with its message indented. */
const squashed = /^commit [0-9a-f]{40,64}.*\n(?:Merge: .*\n)?Author: +([^<\n]*).*\nDate: +(.*)\n((?:(?: {4}.*)?\n)*)/gm;
const maxSquashDepth = 5;

/** As in Git, the subject is no trailer, and neither is a line that prose goes on from. A host's squash has them in any paragraph. */
function ownTrailers(message: string): string[] {
  const found: string[] = [];
  let run: string[] = [];
  let isFenced = false;
  for (const line of [...message.trimStart().split('\n').slice(1), '']) {
    isFenced = isFenced !== /^(```|~~~)/.test(line);
    if (line.trim() === '') found.push(...run.splice(0));
    else if (/^\s/.test(line) && run.length > 0) run.push(`${run.pop()} ${line.trim()}`);
    else if (!isFenced && mayFollow.test(line)) run.push(line);
    else run = [];
  }
  return found.flatMap((line) => ours.exec(line)?.[1]?.trim() || []);
}

function trailersAt({ message, ...commit }: Commit, depth: number): Trailer[] {
  const text = `${message.replace(/\r\n?/g, '\n')}\n`;
  const sections = depth < maxSquashDepth ? [...text.matchAll(squashed)].reverse() : [];
  const inner = sections.flatMap(([, author = '', date = '', body = '']) => {
    const original = { id: commit.id, author: author.trim(), writtenMs: Date.parse(date) || commit.writtenMs };
    return trailersAt({ ...original, message: body.replace(/^ {4}/gm, '') }, depth + 1);
  });
  return [...inner, ...ownTrailers(text).map((one) => ({ ...commit, text: one }))];
}

/** In the order in which they were written. */
export const trailersIn = (commit: Commit): Trailer[] => trailersAt(commit, 0);
