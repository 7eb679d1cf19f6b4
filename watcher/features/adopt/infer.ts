import { posix } from 'node:path';
import { foldCase } from '../../../schemas/model/text.ts';
import { type Field, type TypeDefinition, typeSchema } from '../../../schemas/model/type.ts';
import { matchWord } from '../../../schemas/rules/fields.ts';
import { nearest } from '../../../schemas/rules/nearest.ts';
import { folderOf, isMarkdown, isWithin } from '../../tree/paths.ts';
import { type Layout, layouts } from './layouts.ts';
import { machineFor, type Transition } from './machine.ts';
import { keysIn, nearMisses, type Specimen, tally, wordsUnder } from './specimens.ts';
import { asideFolder, byUrgency, checkboxOrder, stageOf, statesAt, wholeScale } from './vocabulary.ts';
import type { Workflow } from './workflow.ts';

export interface Inferred {
  layout: keyof typeof layouts;
  definition: TypeDefinition;
}

export interface Hints {
  layout?: keyof typeof layouts;
  stateKey?: string;
  transitions?: readonly Transition[];
  workflow?: Workflow;
}

const maxStates = 30;

const foldersBelow = (folder: string, path: string): string[] =>
  folderOf(path).slice(folder.length).split('/').filter(Boolean);
const inFolder = (folder: string, rest: string): string =>
  folder === '' ? rest : `${folder.replace(/[[\]{}()*?!+@|]/g, '[$&]').replaceAll('[!]', '\\!')}/${rest}`;

const markedBy = ({ signs }: Layout, specimens: readonly Specimen[]): Specimen[] =>
  specimens.filter(({ reading }) => signs.every((keys) => keys.some((key) => reading?.cell(key))));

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
  home: string | undefined,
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
  if (homes.size === 0 && home !== undefined && isWithin(dir, home))
    for (const name of layout.folders ?? []) homes.add(posix.join(home, name));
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

/** The layout that the files show. One dependency in a folder of TaskNotes is sign enough; others show in most files. */
function recognise(stated: readonly Specimen[], line: string, workflow: Workflow | undefined): Inferred['layout'] {
  const fits = ([name, one]: [string, Layout]): boolean => {
    const marked = markedBy(one, stated);
    const stateKeys = [...one.state, ...(name === workflow?.layout ? [foldCase(workflow.stateKey ?? '')] : [])];
    const hasDependency = marked.some(({ reading }) => reading?.cell(one.dependencies[0] ?? ''));
    return (
      stateKeys.includes(foldCase(line)) &&
      (marked.length * 2 > stated.length || (one.always?.dependencies.item !== undefined && hasDependency))
    );
  };
  return (Object.entries(layouts).find(fits)?.[0] as Inferred['layout'] | undefined) ?? 'plain';
}

/** The states of the files and of their tool, and the machine over them; undefined if they are none, or too many. */
function inferMachine(
  members: readonly Specimen[],
  line: string,
  layout: Layout,
  { transitions, workflow }: Hints,
): (ReturnType<typeof machineFor> & Pick<TypeDefinition, 'line'>) | undefined {
  const listed = workflow?.states.length ? workflow.states : checkboxOrder(valuesOf(members, line));
  const present = valuesOf(members, line, listed ?? layout.states);
  // History can show a state that no file is in now.
  const passed = [...tally(transitions?.flat() ?? []).keys()].filter(
    (state) => !matchWord(state, present) && (stageOf(state) || !nearest(state, present)),
  );
  const found = [...present, ...passed];
  const drafts = statesAt('draft', found);
  const states = found.filter((state) => !drafts.includes(state));
  if (found.length > maxStates || states.length === 0) return undefined;
  const spelt = (words: readonly string[] = []): string[] => words.flatMap((word) => matchWord(word, states) ?? []);
  const order = listed && {
    states: spelt(listed),
    initial: spelt([workflow?.initial ?? ''])[0],
    done: spelt(workflow?.done),
  };
  // A queue needs all three stages, though at the moment no file may be at one of them.
  const missing = (['ready', 'held', 'done'] as const).filter((stage) => statesAt(stage, states).length === 0);
  if (!order && missing.length < 3 && (missing.length < 2 || !missing.includes('ready')))
    states.push(...missing.map((stage) => ({ ready: 'pending', held: 'running', done: 'done' })[stage]));
  return {
    line: { field: line, unless: drafts.length > 0 ? drafts : ['draft'] },
    ...machineFor([...new Set([...(order?.states ?? []), ...states])], transitions, order),
  };
}

/** A type for the files of a folder, in their own keys and spellings; undefined if they have no state. */
export function inferType(all: readonly Specimen[], dir: string, hints: Hints = {}): Inferred | undefined {
  const live = all.filter(({ path }) => !foldersBelow(dir, path).some((step) => asideFolder.test(step)));
  // A tool with folders of its own leaves no doubt, even before it has a task.
  const certain = hints.workflow?.home === undefined ? undefined : hints.workflow.layout;
  const usual = layouts[hints.layout ?? certain ?? 'plain'].state;
  const stateKeys = hints.stateKey ? [hints.stateKey] : [...usual, hints.workflow?.stateKey ?? ''];
  const line =
    [...keysIn(live).keys()].find((key) => stateKeys.some((name) => foldCase(name) === foldCase(key))) ??
    (certain && stateKeys[0]);
  const stated = live.filter(({ reading }) => line !== undefined && wordsUnder(reading, line).length > 0);
  if (line === undefined || (stated.length === 0 && !certain)) return undefined;
  const name = hints.layout ?? certain ?? recognise(stated, line, hints.workflow);
  const layout = layouts[name];
  const workflow = hints.workflow?.layout === name ? hints.workflow : undefined;
  const marked = markedBy(layout, stated);
  const { files, members } = locate(layout, dir, all, stated, marked.length > 0 ? marked : stated, workflow?.home);
  const used = [...keysIn(members).keys()];
  const usedOf = (keys: readonly string[]): string | undefined =>
    keys.flatMap((key) => used.filter((one) => foldCase(one) === foldCase(key) && one !== line))[0];
  const under = (key: string): string[] => members.flatMap(({ reading }) => wordsUnder(reading, key));
  const machine = inferMachine(members, line, layout, { ...hints, workflow });
  if (!machine) return undefined;

  const fields: Record<string, Field> = {};
  const priority = usedOf(layout.priority) ?? (layout.always && layout.priority[0]);
  if (priority) {
    const isNumeric = layout.always
      ? layout.always.priority.type === 'integer'
      : under(priority).length > 0 && under(priority).every((value) => /^-?\d+$/.test(value));
    const listed = workflow?.priorities ?? [];
    const found =
      listed.length > 0
        ? valuesOf(members, priority, listed)
        : wholeScale(valuesOf(members, priority, layout.always?.priority.values));
    const values = [
      ...new Set([...listed.flatMap((value) => matchWord(value, found) ?? []), ...found.sort(byUrgency)]),
    ];
    if (isNumeric || values.length > 0)
      fields[priority] = isNumeric ? { ...layout.always?.priority, type: 'integer' } : { type: 'enum', values };
  }
  const dependencies =
    usedOf(layout.dependencies) ?? (layout.always || machine.operations.claim ? layout.dependencies[0] : undefined);
  if (dependencies) fields[dependencies] = { type: 'ref', list: true, blocks: true, ...layout.always?.dependencies };
  Object.assign(fields, layout.plans);
  const key = usedOf(layout.key) ?? (certain && layout.key[0]);
  const owner = machine.operations.claim && (usedOf(layout.owner) ?? layout.owner[0]);
  const listsOwners = owner && members.some(({ reading }) => Array.isArray(reading?.cell(owner)?.raw));
  const prefixes = key &&
    layout.settings?.key_prefixes && [
      ...tally(
        [
          under(key).flatMap((id) => /^\p{L}+-/u.exec(id)?.[0] ?? []),
          workflow?.keyPrefix ?? [],
          layout.settings.key_prefixes,
        ].flat(),
        foldCase,
      ).keys(),
    ];
  const definition = typeSchema.safeParse({
    files,
    ...machine,
    owner,
    ...(listsOwners && { owner_list: true }),
    ...(owner && under(owner).length > 0 && { keep_owner: true }),
    ...layout.settings,
    ...(!owner && { owner_assigns: undefined }),
    key,
    key_prefixes: prefixes,
    fields,
    order: priority && fields[priority] ? [priority] : [],
  }).data;
  return definition && { layout: name, definition };
}
