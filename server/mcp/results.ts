import type { CallToolResult } from '@modelcontextprotocol/server';
import { toProblem } from '../../schemas/model/problem.ts';
import { inToolTerms } from './remedies.ts';

/** What a tool that pages a long text gives at a time. It leaves room for quoting. */
export const pageCharacters = 12_000;

/** About 5,000 tokens. */
const maxCharacters = 20_000;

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
  for (let items = 400; text.length > maxCharacters; items = Math.floor(items * 0.6)) {
    const cut = items > 0 ? shortened(result, items, 20 * items + 100) : {};
    text = JSON.stringify({ ...(cut as object), next: undefined, truncated: true, note: 'Cut to fit. Ask for less.' });
  }
  return text;
}

/** A refusal is a result too: the model reads its hint, and puts itself right. */
export async function toolResult(work: Promise<object>): Promise<CallToolResult> {
  try {
    return { content: [{ type: 'text', text: bounded(await work) }] };
  } catch (error) {
    return { isError: true, content: [{ type: 'text', text: bounded(inToolTerms(toProblem(error))) }] };
  }
}
