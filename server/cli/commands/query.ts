import { stringify } from 'csv-stringify/sync';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { countOf } from '../../../schemas/model/text.ts';
import { parsePairs } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { safe, table } from '../kit/terminal.ts';

/** What is written as a number is one, since SQLite does not take '5' for 5 in a view. `007` stays text. */
const typed = (text: string): string | number =>
  String(Number(text)) === text && Number.isFinite(Number(text)) ? Number(text) : text;

/** Text that a spreadsheet would run gets a leading apostrophe. Numbers stay numbers. */
function toCsv({ columns, rows }: OutputOf<'query'>): string {
  const inert = (cell: unknown): unknown =>
    typeof cell === 'string' && /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(cell) ? `'${cell}` : cell;
  // Where the list separator is a semicolon or a tab, one inside a cell would otherwise start a new cell.
  return stringify(
    [columns, ...rows.map((row) => columns.map((column) => row[column]))].map((cells) => cells.map(inert)),
    { quoted_match: /[;\t\r]/ },
  );
}

export async function query(
  run: Invocation,
  sql: string,
  values: string[],
  { param = [], csv }: { param?: string[]; csv?: boolean },
): Promise<void> {
  if (values.length > 0 && param.length > 0)
    throw new Problem('bad_request', 'Give values for ? or --param for names, not both.', {
      command: ['query', '--help'],
    });
  const named = Object.entries(parsePairs(param)).map(([name, value]) => [name, typed(String(value))]);
  const result = await run.reader.query({
    sql,
    params: param.length > 0 ? Object.fromEntries(named) : values.map(typed),
  });
  const { columns, rows, truncated } = result;
  await run.print(result, () => {
    if (!csv)
      return table(
        columns,
        rows.map((row) => columns.map((column) => String(row[column] ?? ''))),
      );
    const text = toCsv(result).replace(/\n$/, '');
    return process.stdout.isTTY ? safe(text) : text;
  });
  if (truncated && !run.options.json)
    run.warn(`The result was cut at its limit, after ${countOf(rows.length, 'row')}.`);
}
