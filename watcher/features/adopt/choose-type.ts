import { readFileSync } from 'node:fs';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import { configFileName, type Settings } from '../../../schemas/model/config.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord, typeInId } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { own, quoted } from '../../../schemas/model/text.ts';
import type { Rules, TypeDefinition } from '../../../schemas/model/type.ts';
import { findIncoherence } from '../../../schemas/rules/coherence.ts';
import { matchWord } from '../../../schemas/rules/fields.ts';
import { isTransition } from '../../../schemas/rules/record-type.ts';
import { parseConfig } from '../../place/config.ts';
import { packageFile } from '../../system/package-files.ts';
import { Scope } from '../../tree/scope.ts';
import { type Hints, type Inferred, inferType } from './infer.ts';
import { layouts } from './layouts.ts';
import { machineFor } from './machine.ts';
import type { Specimen } from './specimens.ts';

/** What there is before an adoption. */
export interface Ground {
  settings: Settings;
  inForce: Rules;
  /** Those of gradline.yaml. */
  declared: Rules;
  records: readonly LedgerRecord[];
}

export interface Choice {
  /** The rules that the adoption needs. */
  rules: Rules;
  layout: Inferred['layout'] | undefined;
  /** The type that gradline.yaml does not have like this yet. */
  written?: { name: string; definition: TypeDefinition };
  /** The template's type, where the written one takes its name. */
  replaced?: TypeDefinition;
}

const templateTask = (): TypeDefinition | undefined =>
  parseConfig(readFileSync(packageFile(`workspace-template/${configFileName}`), 'utf8')).rules.types.task;

/** Whether one value has nothing that the other lacks. */
function isPartOf(part: unknown, whole: unknown): boolean {
  if (Array.isArray(part)) return Array.isArray(whole) && part.every((item) => whole.includes(item));
  if (typeof part !== 'object' || part === null) return part === whole;
  return Object.entries(part).every(([key, value]) => isPartOf(value, own({ ...(whole as object) }, key)));
}

/** Also as an earlier release wrote it, when it had fewer states, fields and operations. */
const isTemplates = (type: TypeDefinition | undefined): boolean =>
  type !== undefined &&
  isPartOf(type, templateTask()) &&
  ['priority', 'depends_on', 'due'].every((name) => own(type.fields, name));

const planKeys = Object.values(layouts).flatMap(({ plans = {} }) => Object.keys(plans));

/** An earlier release left the keys for planning free. */
const keysOf = ({ line, key, fields }: TypeDefinition): unknown => [
  line.field,
  key,
  Object.keys(fields)
    .filter((name) => !planKeys.includes(name))
    .sort(),
];

/** A type that also takes in other files, and has the states that they use. */
function widened(type: TypeDefinition, more: TypeDefinition | undefined, withStates: boolean): TypeDefinition {
  const added = withStates
    ? (more?.states.filter((state) => !matchWord(state, [...type.states, ...type.line.unless])) ?? [])
    : [];
  const states = [...type.states, ...added];
  const operations = { ...type.operations };
  for (const [name, operation] of Object.entries(added.length > 0 ? machineFor(states).operations : {})) {
    const old = own(operations, name);
    if (!isTransition(operation)) continue;
    const from = operation.from.filter((state) => added.includes(state));
    if (old?.to === operation.to) operations[name] = { ...old, from: [...(old.from ?? []), ...from] };
    else if (!old && (from.length > 0 || added.includes(operation.to))) operations[name] = operation;
  }
  return { ...type, files: [...new Set([...type.files, ...(more?.files ?? [])])], states, operations };
}

function noState(specimens: readonly Specimen[], dir: string, key: string): Problem {
  const detail = `No file in ${quoted(dir || '.')} has a ${key} with a few recurring values.`;
  for (const { path, reading, fault = reading?.fault([key]) } of specimens)
    if (fault)
      return new Problem('not_found', `${detail} ${path}, line ${fault.line}: ${fault.message}`, 'Then adopt again.');
  const hint = say`Write the type in gradline.yaml (${command('advise')} drafts one), then adopt again.`;
  return new Problem('not_found', detail, hint);
}

/** The types that take the files in already, or else the one that was named, or else one that is inferred from them. */
export function chooseType(
  ground: Ground,
  specimens: readonly Specimen[],
  dir: string,
  asked: Pick<Hints, 'layout' | 'workflow'> & { type?: string },
): Choice {
  const { settings, inForce, declared, records } = ground;
  // What gradline.yaml says of a type counts, unless it has records: changing those is for `rules apply`.
  const populated = new Set(records.filter((record) => !isReleased(record)).map(({ type }) => type));
  const known = {
    ...inForce.types,
    ...Object.fromEntries(Object.entries(declared.types).filter(([name]) => !populated.has(name))),
  };
  const scope = new Scope(settings, { ...inForce, types: known });
  const typeOf = ({ path, reading }: Specimen): string =>
    typeInId(reading?.stamp.id ?? '') ?? scope.typeOf(path)?.name ?? '';
  const isSpare = (name: string): boolean =>
    !populated.has(name) &&
    !specimens.some(({ reading }) => typeInId(reading?.stamp.id ?? '') === name) &&
    isTemplates(own(known, name));
  const named = asked.type === undefined ? undefined : own(known, asked.type);
  const inferred = inferType(specimens, dir, { ...asked, stateKey: named?.line.field });
  const withTypes = (types: Rules['types']): Rules => ({ ...inForce, types: { ...inForce.types, ...types } });
  // The template's own type is no choice of anybody's, and gives way to what the files show.
  const isOutgrown = (name: string): boolean =>
    asked.type === undefined &&
    isSpare(name) &&
    inferred !== undefined &&
    (inferred.layout !== 'plain' ||
      inferred.definition.states.some((state) => !own(known, name)?.states.includes(state)));
  const taking = [...new Set(specimens.map(typeOf))].filter(
    (name) => own(known, name) && (asked.type ?? name) === name && !isOutgrown(name),
  );
  if (taking.length > 0 && (!asked.layout || !inferred))
    return {
      rules: withTypes(Object.fromEntries(Object.entries(known).filter(([name]) => taking.includes(name)))),
      layout: inferred?.layout,
    };
  if (!inferred) throw noState(specimens, dir, named?.line.field ?? 'status');
  const isAlike = (name: string): boolean =>
    sameJson(keysOf(inferred.definition), own(known, name) && keysOf(own(known, name) as TypeDefinition));
  const candidates = [
    'task',
    inferred.layout === 'plain' ? 'item' : inferred.layout,
    ...Object.keys(known).map((_, at) => `task${at + 2}`),
  ];
  const name = asked.type ?? candidates.find((one) => !own(known, one) || isSpare(one) || isAlike(one)) ?? 'task';
  const existing = asked.type === undefined && isSpare(name) ? undefined : own(known, name);
  const definition = existing
    ? widened(existing, inferred.definition, isAlike(name) && (asked.type === undefined || asked.layout !== undefined))
    : inferred.definition;
  const rules = withTypes({ [name]: definition });
  const incoherence = findIncoherence(rules, typesOf(rules));
  if (incoherence)
    throw new Problem(
      'invalid_config',
      `No type follows from these files. ${incoherence.path.join('.')}: ${incoherence.message}.`,
      'Write the type in gradline.yaml, and name it with --type.',
    );
  return {
    rules,
    layout: inferred.layout,
    written: sameJson(definition, own(declared.types, name)) ? undefined : { name, definition },
    replaced: existing ? undefined : own(known, name),
  };
}
