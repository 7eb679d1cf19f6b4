import type { Command } from 'commander';
import { limits } from '../../../schemas/model/limits.ts';
import { command, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { wholeNumber } from './define.ts';
import type { Invocation } from './invocation.ts';

export interface PageOptions {
  limit?: number;
  cursor?: string;
  all?: boolean;
}

export function paged(listing: Command): Command {
  return listing
    .option('--limit <n>', 'at most this many', wholeNumber(1))
    .option('--cursor <cursor>', 'go on from the `next` of an earlier page')
    .option('--all', 'every page');
}

/** The page that the options ask for, put together from as many of the API's as it takes. */
export async function fetchPage<Item>(
  { limit: asked = 100, cursor, all }: PageOptions,
  page: (input: { limit: number; cursor: string | undefined }) => Promise<{ items: Item[]; next: string | null }>,
): Promise<{ items: Item[]; next: string | null }> {
  const items: Item[] = [];
  const limit = all ? Number.POSITIVE_INFINITY : asked;
  let next = cursor;
  do {
    const found = await page({ limit: Math.min(limit - items.length, limits.pageItems), cursor: next });
    items.push(...found.items);
    next = found.next ?? undefined;
  } while (next !== undefined && items.length < limit);
  return { items, next: next ?? null };
}

/** Prints a page: as JSON, or its items as `forPeople` puts them, with the way to the next. */
export function printPage<Item>(
  run: Invocation,
  page: { items: Item[]; next: string | null },
  none: Phrase,
  forPeople: (items: Item[]) => string | Promise<string>,
  { isByActor = false } = {},
): Promise<void> {
  const { actor } = run.options;
  if (actor !== undefined && !isByActor)
    run.noteIgnored(
      '--actor',
      say`on this list. ${command('list', '--owner', actor)} shows what they hold, and ${command('log', '--actor', actor)} what they did`,
    );
  const more = page.next === null ? '' : `\nThere are more: add --all, or --cursor ${page.next}.`;
  return run.print(page, async () => (page.items.length > 0 ? (await forPeople(page.items)) + more : run.words(none)));
}
