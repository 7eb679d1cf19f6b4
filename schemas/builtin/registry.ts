import type { Rules } from '../model/type.ts';
import type { Builtin } from '../rules/builtin.ts';
import { lanesOf } from '../rules/lanes.ts';
import { RecordType, typeIn } from '../rules/record-type.ts';
import { approval } from './approval/definition.ts';
import { effect } from './effect/definition.ts';
import { job } from './job/definition.ts';
import { proposal } from './proposal/definition.ts';

const registered = [approval, job, effect, proposal] as const;

export const builtinTypes: ReadonlyMap<string, Builtin> = new Map(registered.map((type) => [type.name, type]));

type RegisteredCommand = NonNullable<(typeof registered)[number]['commands']>[number];
export const builtinCommands = registered.flatMap<RegisteredCommand>(({ commands = [] }) => commands);

const typesByRules = new WeakMap<Rules, Map<string, RecordType>>();

export function typesOf(rules: Rules): ReadonlyMap<string, RecordType> {
  let types = typesByRules.get(rules);
  if (!types) {
    const lanes = lanesOf(rules);
    types = new Map(Object.entries(rules.types).map(([name, given]) => [name, new RecordType(name, given, lanes)]));
    for (const [name, builtin] of builtinTypes)
      types.set(name, new RecordType(name, builtin.definition, lanes, builtin));
    typesByRules.set(rules, types);
  }
  return types;
}

export const typeNamed = (rules: Rules, name: string): RecordType => typeIn(typesOf(rules), name);
