import { foldCase } from '../../../schemas/model/text.ts';
import { type Field, type TypeDefinition, typeSchema } from '../../../schemas/model/type.ts';
import { matchWord } from '../../../schemas/rules/fields.ts';
import { nearest } from '../../../schemas/rules/nearest.ts';
import { folderOf, isMarkdown, isWithin } from '../../tree/paths.ts';
import { type Layout, layouts } from './layouts.ts';
import { machineFor, type Transition } from './machine.ts';
import { keysIn, nearMisses, type Specimen, tally, wordsUnder } from './specimens.ts';
import { asideFolder, byUrgency, stageOf, statesAt } from './vocabulary.ts';

export interface Inferred {
  layout: keyof typeof layouts;
  definition: TypeDefinition;
}

export interface Hints {
  layout?: keyof typeof layouts;
  stateKey?: string;
  transitions?: readonly Transition[];
}

const maxStates = 30;

const foldersBelow = (folder: string, path: string): string[] =>
  folderOf(path).slice(folder.length).split('/').filter(Boolean);
const inFolder = (folder: string, rest: string): string =>
  folder === '' ? rest : `${folder.replace(/[[\]{}()*?!+@|]/g, '[$&]').replaceAll('[!]', '\\!')}/${rest}`;

function commonFolder(paths: readonly string[]): string {
  let folder = folderOf(paths[0] ?? '');
  for (const path of paths) while (!isWithin(folder, path)) folder = folderOf(folder);
  return folder;
}

/** The globs that take in the live tasks, and the files that those are. */
function locate(
  layout: Layout,
  dir: string,
  all: readonly Specimen[],
  stated: readonly Specimen[],
  marked: readonly Specimen[],
): { files: string[]; members: Specimen[] } {
  const isNotes = marked.filter(({ path }) => isMarkdown(path)).length * 2 >= marked.length;
  const names = isNotes ? ['**/*.md'] : ['**/*.yaml', '**/*.yml'];
  const isOfKind = ({ path }: Specimen): boolean => isMarkdown(path) === isNotes;
  const homes = new Set(
    marked.flatMap(({ path }) => {
      const steps = foldersBelow(dir, path);
      const at = steps.findIndex((step) => layout.folders?.includes(step));
      return at < 0
        ? []
        : (layout.folders ?? []).map((name) => [dir, ...steps.slice(0, at), name].filter(Boolean).join('/'));
    }),
  );
  // Below the root, the folder that was named; at the root, no more than the files need.
  const folders = homes.size > 0 ? [...homes] : [dir || commonFolder(marked.filter(isOfKind).map(({ path }) => path))];
  const aside = folders.flatMap((folder) => {
    const found = all
      .filter(({ path }) => isWithin(folder, path))
      .flatMap(({ path }) => foldersBelow(folder, path).filter((step) => asideFolder.test(step)));
    return [...new Set(found)].map((step) => `!${inFolder(folder, `**/${step}/**`)}`);
  });
  return {
    files: [...folders.flatMap((folder) => names.map((name) => inFolder(folder, name))), ...aside],
    members: stated.filter((one) => isOfKind(one) && folders.some((folder) => isWithin(folder, one.path))),
  };
}

/** The values that the files use, in their spelling and without the slips, and those that the layout has anyway. */
function valuesOf(members: readonly Specimen[], key: string, given: readonly string[] = []): string[] {
  const counts = tally(members.flatMap(({ reading }) => wordsUnder(reading, key)));
  for (const value of given) counts.set(matchWord(value, [...counts.keys()]) ?? value, Number.MAX_SAFE_INTEGER);
  const slips = nearMisses(counts);
  return [...counts.keys()].filter((value) => !slips.has(value));
}

/** A type for the files of a folder, in their own keys and spellings; undefined if they have no state. */
export function inferType(all: readonly Specimen[], dir: string, hints: Hints = {}): Inferred | undefined {
  const live = all.filter(({ path }) => !foldersBelow(dir, path).some((step) => asideFolder.test(step)));
  const stateKeys = hints.stateKey ? [hints.stateKey] : layouts[hints.layout ?? 'plain'].state;
  const line = [...keysIn(live).keys()].find((key) => stateKeys.some((name) => foldCase(name) === foldCase(key)));
  const stated = live.filter(({ reading }) => line !== undefined && wordsUnder(reading, line).length > 0);
  if (line === undefined || stated.length === 0) return undefined;
  const markedBy = ({ signs }: Layout): Specimen[] =>
    stated.filter(({ reading }) => signs.every((keys) => keys.some((key) => reading?.cell(key))));
  // One dependency in a folder of TaskNotes is sign enough; other layouts show in most of their files.
  const fits = (one: Layout): boolean =>
    one.state.includes(foldCase(line)) &&
    (markedBy(one).length * 2 > stated.length ||
      (one.always?.dependencies.item !== undefined &&
        markedBy(one).some(({ reading }) => reading?.cell(one.dependencies[0] ?? ''))));
  const name =
    hints.layout ?? (Object.keys(layouts) as Inferred['layout'][]).find((one) => fits(layouts[one])) ?? 'plain';
  const layout = layouts[name];
  const { files, members } = locate(layout, dir, all, stated, markedBy(layout).length > 0 ? markedBy(layout) : stated);
  const used = [...keysIn(members).keys()];
  const usedOf = (keys: readonly string[]): string | undefined =>
    keys.flatMap((key) => used.filter((one) => foldCase(one) === foldCase(key) && one !== line))[0];
  const under = (key: string): string[] => members.flatMap(({ reading }) => wordsUnder(reading, key));

  // History can show a state that no file is in now.
  const passed = tally(hints.transitions?.flat() ?? []);
  const present = valuesOf(members, line, layout.states);
  const found = [
    ...present,
    ...[...passed.keys()].filter((state) => !matchWord(state, present) && (stageOf(state) || !nearest(state, present))),
  ];
  if (found.length > maxStates) return undefined;
  const drafts = statesAt('draft', found);
  const states = found.filter((state) => !drafts.includes(state));
  // A queue needs all three stages, though at the moment no file may be at one of them.
  const missing = (['ready', 'held', 'done'] as const).filter((stage) => statesAt(stage, states).length === 0);
  if (missing.length < 3 && (missing.length < 2 || !missing.includes('ready')))
    states.push(...missing.map((stage) => ({ ready: 'pending', held: 'running', done: 'done' })[stage]));
  if (states.length === 0) return undefined;
  const machine = machineFor(states, hints.transitions);

  const fields: Record<string, Field> = {};
  const priority = usedOf(layout.priority) ?? (layout.always && layout.priority[0]);
  if (priority) {
    const isNumeric = layout.always
      ? layout.always.priority.type === 'integer'
      : under(priority).length > 0 && under(priority).every((value) => /^-?\d+$/.test(value));
    const values = valuesOf(members, priority, layout.always?.priority.values).sort(byUrgency);
    if (isNumeric || values.length > 0)
      fields[priority] = isNumeric ? { ...layout.always?.priority, type: 'integer' } : { type: 'enum', values };
  }
  const dependencies =
    usedOf(layout.dependencies) ?? (layout.always || machine.operations.claim ? layout.dependencies[0] : undefined);
  if (dependencies) fields[dependencies] = { type: 'ref', list: true, blocks: true, ...layout.always?.dependencies };
  const key = usedOf(layout.key);
  const owner = machine.operations.claim && (usedOf(layout.owner) ?? layout.owner[0]);
  const listsOwners = owner && members.some(({ reading }) => Array.isArray(reading?.cell(owner)?.raw));
  const prefixes = key &&
    layout.settings?.key_prefixes && [
      ...tally(
        [...under(key).flatMap((id) => /^\p{L}+-/u.exec(id)?.[0] ?? []), ...layout.settings.key_prefixes],
        foldCase,
      ).keys(),
    ];
  const definition = typeSchema.safeParse({
    files,
    line: { field: line, unless: drafts.length > 0 ? drafts : ['draft'] },
    ...machine,
    owner,
    ...(listsOwners && { owner_list: true }),
    ...(owner && under(owner).length > 0 && { keep_owner: true }),
    ...layout.settings,
    key,
    key_prefixes: prefixes && prefixes.length > 1 ? prefixes : undefined,
    fields,
    order: priority && fields[priority] ? [priority] : [],
  }).data;
  return definition && { layout: name, definition };
}
