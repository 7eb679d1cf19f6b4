import { foldCase, quoted } from '../../model/text.ts';
import { invalidValue } from '../../rules/fields.ts';
import type { JobState } from './state.ts';

/** Sums without the binary dust that 0.1 + 0.2 would leave in the file. */
export const add = (a: number, b: number): number =>
  Number.isInteger(a + b) ? a + b : Number((a + b).toPrecision(14));

const sameName = (a: string, b: string): boolean => foldCase(a) === foldCase(b);

export function counterValue({ counters }: Pick<JobState, 'counters'>, name: string): number {
  const value = counters.find(([known]) => sameName(known, name))?.[1] ?? 0;
  const number = typeof value === 'number' ? value : Number(value.replace(/,(?=\d{3}\b)/g, '').replace(/^[-—]$/, ''));
  if (Number.isFinite(number)) return number;
  throw invalidValue(
    'counters',
    `${name} holds ${quoted(value)}, which is not a number.`,
    `Give it a figure first, with \`job finish NAME ${name}=0\`.`,
  );
}

export function counted(
  state: JobState,
  given: Record<string, number>,
  { isFinal = false } = {},
): JobState['counters'] {
  const counters = [...state.counters];
  for (const [name, amount] of Object.entries(given)) {
    const at = counters.findIndex(([known]) => sameName(known, name));
    counters[at < 0 ? counters.length : at] = [
      counters[at]?.[0] ?? name,
      isFinal ? amount : add(counterValue({ counters }, name), amount),
    ];
  }
  return counters;
}
