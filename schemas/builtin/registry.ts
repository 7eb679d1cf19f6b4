import { Problem } from '../model/problem.ts';
import { listOf, quoted } from '../model/text.ts';
import type { Rules } from '../model/type.ts';
import { lanesOf } from '../rules/lanes.ts';
import { suggestion } from '../rules/nearest.ts';
import { builtinTypes, RecordType } from '../rules/record-type.ts';

const typesByRules = new WeakMap<Rules, Map<string, RecordType>>();

export function typesOf(rules: Rules): ReadonlyMap<string, RecordType> {
  let types = typesByRules.get(rules);
  if (!types) {
    const lanes = lanesOf(rules);
    const definitions = Object.entries({ ...rules.types, ...builtinTypes });
    types = new Map(definitions.map(([name, definition]) => [name, new RecordType(name, definition, lanes)]));
    typesByRules.set(rules, types);
  }
  return types;
}

export function typeNamed(rules: Rules, name: string): RecordType {
  const type = typesOf(rules).get(name);
  if (type) return type;
  const names = Object.keys(rules.types);
  throw new Problem(
    'invalid_value',
    `There is no type ${quoted(name)} in the rules in force.${suggestion(name, names)}`,
    names.length > 0 ? `Use ${listOf(names)}.` : 'Add it to gradline.yaml, then run `gradline rules apply`.',
  );
}
