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

interface Page<Item> {
  items: Item[];
  next: string | null;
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
  page: (input: { limit: number; cursor: string | undefined }) => Promise<Page<Item>>,
): Promise<Page<Item>> {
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

/** The same for a search, whose first page is filled up with what is nearest. */
export async function fetchHits<Hit>(
  options: PageOptions,
  page: (input: { limit: number; cursor: string | undefined }) => Promise<Page<Hit> & { nearest: Hit[] }>,
): Promise<Page<Hit> & { nearest: Hit[] }> {
  const nearest: Hit[] = [];
  const found = await fetchPage(options, async (input) => {
    const one = await page(input);
    nearest.push(...one.nearest);
    return one;
  });
  // Even `--all` asks for no more than a page of what is merely near.
  return { ...found, nearest: nearest.slice(0, Math.max(0, (options.limit ?? 0) - found.items.length)) };
}

/** Prints a page: as JSON, or its items as `forPeople` puts them, with the way to the next. */
export function printPage<Item>(
  run: Invocation,
  page: Page<Item> & { nearest?: Item[] },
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
  const items = [...page.items, ...(page.nearest ?? [])];
  return run.print(page, async () => (items.length > 0 ? (await forPeople(items)) + more : run.words(none)));
}
