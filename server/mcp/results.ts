import type { CallToolResult } from '@modelcontextprotocol/server';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { inToolTerms } from './remedies.ts';

/** What a tool that pages a long text gives at a time. It leaves room for quoting. */
export const pageCharacters = 12_000;

/** About 5,000 tokens. */
const maxCharacters = 20_000;
/** Room for `next`, and for what says that an answer is stale. */
const cursorCharacters = 200;

function shortened(value: unknown, maxItems: number, maxText: number): unknown {
  if (typeof value === 'string') return value.length > maxText ? `${value.slice(0, maxText).toWellFormed()}…` : value;
  if (Array.isArray(value)) return value.slice(0, maxItems).map((item) => shortened(item, maxItems, maxText));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .slice(0, 200)
      .map(([key, member]) => [key.slice(0, 200), shortened(member, maxItems, maxText)]),
  );
}

/** A result as JSON that fits a model's context. Lists and texts are cut until it does, and it then says so. */
function bounded(result: object): string {
  let text = JSON.stringify(result);
  const { next } = result as Paged;
  for (let items = 400; text.length > maxCharacters; items = Math.floor(items * 0.6)) {
    const cut = items > 0 ? shortened(result, items, 20 * items + 100) : {};
    text = JSON.stringify({ ...(cut as object), next, truncated: true, note: 'Cut to fit. Ask for less.' });
  }
  return text;
}

interface Paged {
  next?: string | number | null;
}

/**
 * As much of a read as fits, and a cursor for the rest. Its lists are paged as if they were one, and its other members
 * come with the first page. A cursor is the read's own, then `+` and the number of entries that have been given.
 */
export async function inPages(
  cursor: string | undefined,
  read: (cursor: string | undefined) => Promise<object>,
): Promise<object> {
  const [whole, own = '', given = '0'] = /^([\d:]*)(?:\+(\d+))?$/.exec(cursor ?? '') ?? [];
  if (whole === undefined)
    throw new Problem('bad_request', 'That is no cursor.', 'Give the `next` of an earlier result, or none.');
  const { next = null, ...result }: Paged = await read(own || undefined);
  const members: [string, unknown][] = Object.entries(result);
  const entries = members.flatMap(([name, value]) =>
    Array.isArray(value) ? value.map((item) => ({ name, item })) : [],
  );
  const page: Record<string, unknown> = Object.fromEntries(
    members.flatMap(([name, value]) => (Array.isArray(value) ? [[name, []]] : given === '0' ? [[name, value]] : [])),
  );
  let room = maxCharacters - cursorCharacters - JSON.stringify(page).length;
  let at = Number(given);
  for (const { name, item } of entries.slice(at)) {
    room -= JSON.stringify(item).length + 1;
    if (room < 0 && at > Number(given)) return { ...page, truncated: true, next: `${own}+${at}` };
    (page[name] as unknown[]).push(item);
    at++;
  }
  return { ...page, next };
}

/** A refusal is a result too: the model reads its hint, and puts itself right. */
export async function toolResult(work: Promise<object>): Promise<CallToolResult> {
  try {
    return { content: [{ type: 'text', text: bounded(await work) }] };
  } catch (error) {
    return { isError: true, content: [{ type: 'text', text: bounded(inToolTerms(toProblem(error))) }] };
  }
}
