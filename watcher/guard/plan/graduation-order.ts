import type { CommandOf } from '../../../schemas/api/command.ts';

type Graduation = CommandOf<'graduate'>;

/** The paths of other graduations that one names in its fields. */
function namedBy({ fields }: Graduation, byPath: ReadonlyMap<unknown, Graduation>): Graduation[] {
  return Object.values(fields)
    .flat()
    .flatMap((value) => byPath.get(value) ?? []);
}

/** Each after those that it names. A cycle is cut anywhere, and the ledger then refuses it. */
export function inGraduationOrder<Command extends Graduation>(commands: readonly Command[]): Command[] {
  const byPath = new Map<unknown, Graduation>(commands.map((command) => [command.path, command]));
  const entered = new Set<Graduation>();
  const ordered = new Set<Graduation>();
  // A chain of dependencies can be longer than the call stack.
  const stack: Graduation[] = commands.toReversed();
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    if (entered.has(top)) ordered.add(stack.pop() ?? top);
    else {
      entered.add(top);
      stack.push(...namedBy(top, byPath).filter((named) => !entered.has(named)));
    }
  }
  return [...ordered] as Command[];
}
