import { posix } from 'node:path';
import { pushTo } from '../../../schemas/model/collections.ts';
import { countOf, foldCase, foldWord, listOf, quoted } from '../../../schemas/model/text.ts';
import { matchWord } from '../../../schemas/rules/fields.ts';
import { findRepository } from '../../git/repository.ts';
import { openAnyTree } from '../../place/open-tree.ts';
import type { Report } from '../../system/report.ts';
import { byText } from '../../tree/paths.ts';
import { typeText } from './config-text.ts';
import { type FieldChange, type History, readHistory } from './history.ts';
import { inferType } from './infer.ts';
import { layouts } from './layouts.ts';
import { readersOf, readScripts } from './scripts.ts';
import { keysIn, nearMisses, readSpecimens, type Specimen, tally, wordsUnder } from './specimens.ts';
import { asideFolder, stageOf } from './vocabulary.ts';
import { readWorkflow } from './workflow.ts';

const minFiles = 4;
const maxValues = 12;
const minChanges = 3;
/** One key of the files in one folder, and why it looks like ledger state. */
interface Suspect {
  folder: string;
  field: string;
  score: number;
  /** Several write it and something shows that it matters. */
  graduate: boolean;
  files: number;
  values: Record<string, number>;
  near_misses: { value: string; meant: string; paths: string[] }[];
  changes: number;
  undone: number;
  writers: string[];
  readers: string[];
  transitions: { from: string; to: string; count: number }[];
  evidence: string[];
}

export interface Advice {
  needs_ledger: boolean;
  summary: string;
  items: Suspect[];
  next: null;
  /** YAML for gradline.yaml, and the folder to adopt. */
  type: string | null;
  adopt: string | null;
}

function undoneIn(changes: readonly FieldChange[]): number {
  const last = new Map<string, FieldChange>();
  return changes.filter((change) => {
    const earlier = last.get(change.path);
    last.set(change.path, change);
    return earlier && foldWord(earlier.from) === foldWord(change.to);
  }).length;
}

function examine(
  folder: string,
  field: string,
  group: readonly Specimen[],
  history: History,
  scripts: ReadonlyMap<string, string>,
): Suspect | undefined {
  const files = group.filter(({ reading }) => wordsUnder(reading, field).length > 0);
  const counts = tally(files.flatMap(({ reading }) => wordsUnder(reading, field)));
  const paths = new Set(files.map(({ path }) => path));
  const changes = history.changes.filter(({ path, key }) => key === foldCase(field) && paths.has(path));
  const everSeen = tally([...counts.keys(), ...changes.flatMap(({ from, to }) => [from, to])]);
  const isWordy = [...everSeen.keys()].every(
    (value) => value.length <= 40 && !/^\d{4}[-/]|\[\[|\{\{|:\/\//.test(value),
  );
  const isSingle = files.every(({ reading }) => wordsUnder(reading, field).length === 1);
  if (
    files.length < minFiles ||
    everSeen.size < 2 ||
    everSeen.size > maxValues ||
    counts.size === files.length ||
    !isWordy ||
    !isSingle
  )
    return undefined;

  const slips = [...nearMisses(counts)].map(([value, meant]) => ({
    value,
    meant,
    paths: files.filter(({ reading }) => matchWord(value, wordsUnder(reading, field))).map(({ path }) => path),
  }));
  const committers = [
    ...changes.flatMap(({ authors }) => authors),
    ...[...paths].flatMap((path) => history.creators.get(path) ?? []),
  ];
  // With no history to ask, the names in the files are the best sign of who writes them.
  const assignees =
    history.commits > 1
      ? []
      : files.flatMap(({ reading }) => layouts.plain.owner.flatMap((key) => wordsUnder(reading, key)));
  const writers = [
    ...tally(assignees.length > 0 ? assignees : committers, (name) => foldCase(name).replace(/^@/, '')).keys(),
  ];
  const readers = readersOf(scripts, field, [...counts.keys()], folder);
  const undone = undoneIn(changes);
  const isLifecycle = new Set([...everSeen.keys()].flatMap((value) => stageOf(value) ?? [])).size >= 2;
  const isChanging = changes.length >= minChanges;
  const matters = slips.length > 0 || readers.length > 0 || isChanging || (isLifecycle && writers.length > 1);
  if (!matters) return undefined;

  const spelled = (value: string): string => matchWord(value, [...everSeen.keys()]) ?? value;
  const transitions = [
    ...tally(
      changes.map(({ from, to }) => `${spelled(from)}\n${spelled(to)}`),
      String,
    ),
  ].map(([pair, count]) => ({ from: pair.split('\n')[0] ?? '', to: pair.split('\n')[1] ?? '', count }));
  const some = (names: readonly string[]): string =>
    listOf(names.length > 4 ? [...names.slice(0, 3), `${names.length - 3} more`] : names, 'and');
  const signs: [weight: number, evidence: string | false][] = [
    [
      1,
      `${countOf(counts.size, 'value')} in ${files.length} files: ${[...counts].map(([value, count]) => `${value} ${count}`).join(', ')}`,
    ],
    [2, isLifecycle && 'its values are stages of work'],
    ...slips.map(({ value, meant, paths: where }): [number, string] => [
      3 / slips.length,
      `${quoted(value)} ${countOf(counts.get(value) ?? 0, 'time')} beside ${quoted(meant)} ${counts.get(meant)} times, in ${some(where)}`,
    ]),
    [
      1 + Math.min(2, (2 * changes.length) / files.length),
      isChanging && `changed ${changes.length} times in ${countOf(history.commits, 'commit')}`,
    ],
    [2, writers.length > 1 && `${assignees.length > 0 ? 'assigned to' : 'written by'} ${some(writers)}`],
    [2, undone > 0 && `${countOf(undone, 'change')} undone`],
    [3, readers.length > 0 && `read by ${some(readers)}`],
  ];
  const shown = signs.filter((sign): sign is [number, string] => sign[1] !== false);
  return {
    folder,
    field,
    score: Number(shown.reduce((sum, [weight]) => sum + weight, 0).toFixed(1)),
    graduate: writers.length > 1 || (history.commits <= 1 && (slips.length > 0 || readers.length > 0) && isLifecycle),

    files: files.length,
    values: Object.fromEntries(counts),
    near_misses: slips,
    changes: changes.length,
    undone,
    writers,
    readers,
    transitions,
    evidence: shown.map(([, evidence]) => evidence),
  };
}

/** Looks in any folder for fields that have become facts. It writes nothing, and needs no workspace. */
export async function advise(root: string, report: Report): Promise<Advice> {
  const repository = findRepository(root);
  const tree = openAnyTree(root);
  const all = await readSpecimens(tree, '', () => false, report);
  const [history, scripts] = await Promise.all([
    repository ? readHistory(root) : { commits: 0, creators: new Map(), changes: [] },
    readScripts(root, tree),
  ]);
  const groups = new Map<string, Specimen[]>();
  for (const specimen of all.filter(
    ({ path, reading }) =>
      !reading?.stamp.id &&
      !posix
        .dirname(path)
        .split('/')
        .some((step) => asideFolder.test(step)),
  )) {
    const folder = specimen.path.includes('/') ? specimen.path.slice(0, specimen.path.indexOf('/')) : '';
    pushTo(groups, folder, specimen);
  }
  const items = [...groups]
    .flatMap(([folder, group]) =>
      [...keysIn(group).keys()].flatMap((field) => examine(folder, field, group, history, scripts) ?? []),
    )
    .sort(
      (a, b) =>
        Number(b.graduate) - Number(a.graduate) || b.score - a.score || b.files - a.files || byText(a.field, b.field),
    );
  const top = items.find(({ graduate }) => graduate);
  if (!top) {
    const writers = new Set(items.flatMap((item) => item.writers));
    const why =
      items.length === 0
        ? 'no field behaves like a fact that others rely on'
        : writers.size === 1
          ? 'these notes have a single writer'
          : 'nothing shows that several write these fields';
    return {
      needs_ledger: false,
      summary: `No ledger is needed: ${why}. Files and Git are enough.`,
      items,
      next: null,
      type: null,
      adopt: null,
    };
  }
  const transitions = top.transitions.map(({ from, to }) => [from, to] as const);
  const hints = { stateKey: top.field, transitions, workflow: readWorkflow(tree, '', all) };
  // A layout may keep its tasks in several folders side by side.
  const whole = inferType(all, '', hints);
  const isSpread = whole && layouts[whole.layout].folders !== undefined;
  const inferred = isSpread
    ? whole
    : inferType(
        all.filter(({ path }) => top.folder === '' || path.startsWith(`${top.folder}/`)),
        top.folder,
        hints,
      );
  const summary = `${top.field} in ${top.folder || 'this folder'} has crossed the graduation line: it belongs in a ledger.`;
  return {
    needs_ledger: true,
    summary,
    items,
    next: null,
    type: inferred ? `types:\n${typeText('task', inferred.definition)}` : null,
    adopt: (!isSpread && top.folder) || '.',
  };
}
