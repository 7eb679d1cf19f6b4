import { resolve } from 'node:path';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import type { MemoryOp } from '../../../schemas/api/memory-calls.ts';
import { countOf } from '../../../schemas/model/text.ts';
import { addTranscripts } from '../../../watcher/features/memory/transcript-files.ts';
import { readJsonList } from '../kit/input.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchHits, fetchPage, type PageOptions, printPage } from '../kit/pages.ts';
import { localTime, paint, safe, safeLines } from '../kit/terminal.ts';

export async function apply(run: Invocation, file: string, { dryRun }: { dryRun?: boolean }): Promise<void> {
  const ops = (await readJsonList(run, file, '[{"op": "add", "text": "…"}]')) as MemoryOp[];
  const result = await run.client.applyMemory({ ops, dry_run: dryRun });
  const { path, added, replaced, removed, size, budget } = result;
  await run.print(
    result,
    () =>
      `${safe(result.file ?? path)}: ${added} added, ${replaced} replaced, ${removed} removed; ${size} of ${budget} characters.${dryRun ? ' Nothing was written.' : ''}`,
  );
}

export async function add(run: Invocation, paths: string[]): Promise<void> {
  const added = await addTranscripts(
    run.reader,
    paths.map((path) => resolve(run.cwd, path)),
  );
  const { files, unchanged, messages, skipped, unreadable } = added;
  if (unreadable.length > 0) run.exitStatus = 1;
  const summary = `Indexed ${countOf(messages, 'new message')} from ${countOf(files, 'file')} (${unchanged} unchanged), and skipped ${countOf(skipped, 'bad line')}.`;
  await run.print(added, () => safe([summary, ...unreadable.map((file) => `Cannot read ${file}`)].join('\n')));
}

export async function search(run: Invocation, words: string[], options: PageOptions): Promise<void> {
  const page = await fetchHits({ limit: 10, ...options }, (input) =>
    run.reader.searchTranscripts({ ...input, text: words.join(' ') }),
  );
  const lines = [...page.items, ...page.nearest].map(({ conversation, title, at, hits, n, role, snippet }) => {
    const facts = [
      at && localTime(at),
      countOf(hits, 'hit'),
      run.words({ command: ['transcript', 'scroll', conversation, String(n)] }),
    ].filter(Boolean);
    return `${paint('bold', safe(title))}\n  ${safe(`${role}: ${snippet}`)}\n  ${paint('dim', facts.join(', '))}`;
  });
  await printPage(run, page, 'Nothing matches.', () => lines.join('\n'));
}

const noMessages = 'There are no such messages.';

function messageLines(items: OutputOf<'readTranscript'>['items']): string {
  const lines = items.map(
    ({ n, role, at, text }) =>
      `${paint('bold', safe(`${n} ${role}`))} ${paint('dim', at ? localTime(at) : '')}\n${safeLines(text)}`,
  );
  return lines.join('\n\n');
}

export async function scroll(
  run: Invocation,
  conversation: string,
  n: number,
  { around }: { around: number },
): Promise<void> {
  const page = await run.reader.scrollTranscript({ conversation, n, around });
  await run.print(page, () => messageLines(page.items) || noMessages);
}

export async function read(run: Invocation, conversation: string, options: PageOptions): Promise<void> {
  const page = await fetchPage({ limit: 20, ...options }, (input) =>
    run.reader.readTranscript({ ...input, conversation }),
  );
  await printPage(run, page, noMessages, messageLines);
}
