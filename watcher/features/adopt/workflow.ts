// What Backlog.md and TaskNotes say of their tasks in their own settings.
import { posix } from 'node:path';
import * as z from 'zod';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { readContent, readText } from '../../formats/content.ts';
import { openDocument } from '../../formats/formats.ts';
import { folderOf, isWithin } from '../../tree/paths.ts';
import type { Tree } from '../../tree/tree.ts';
import type { layouts } from './layouts.ts';
import { type Specimen, wordsUnder } from './specimens.ts';

export interface Workflow {
  layout: keyof typeof layouts;
  /** In the order in which work passes them. */
  states: string[];
  /** That of a new task. */
  initial?: string;
  /** Those that count as done; by default the last. */
  done?: string[];
  stateKey?: string;
  /** The most urgent first. */
  priorities: string[];
  keyPrefix?: string;
  /** The folder that has the folders of tasks. */
  home?: string;
}

const rootConfig = 'backlog.config.yml';

function backlogAt(tree: Tree, path: string): Workflow | undefined {
  const content = readContent(tree, path);
  const opened = Buffer.isBuffer(content) ? openDocument(path, content) : undefined;
  const reading = opened && 'reading' in opened ? opened.reading : undefined;
  const isOwn = Buffer.isBuffer(content) && (reading?.cell('default_status') ?? content.includes('project_name'));
  if (!opened || !(isOwn || reading?.cell('project_name'))) return undefined;
  const fault = 'reading' in opened ? opened.reading.fault(['statuses', 'default_status', 'priorities']) : opened;
  if (fault)
    throw new Problem('unreadable', `${path}, line ${fault.line}: ${fault.message}`, 'Correct it, and adopt again.');
  const [initial, prefix, named = 'backlog'] = ['default_status', 'task_prefix', 'backlog_directory'].map(
    (key) => wordsUnder(reading, key)[0],
  );
  return {
    layout: 'backlog',
    states: wordsUnder(reading, 'statuses'),
    initial,
    priorities: wordsUnder(reading, 'priorities'),
    keyPrefix: `${prefix ?? 'task'}-`.toUpperCase(),
    home: path.endsWith(rootConfig) ? posix.join(folderOf(path), named).replace(/\/$/, '') : folderOf(path),
  };
}

/** The project that a folder is part of, or holds. */
function backlogFor(tree: Tree, dir: string, specimens: readonly Specimen[]): Workflow | undefined {
  const above = [dir, folderOf(dir), ''];
  const paths = [
    ...above.map((folder) => posix.join(folder, rootConfig)),
    ...[...specimens.map(({ path }) => path), posix.join(folderOf(dir), 'config.yml')].filter((path) =>
      /(^|\/)config\.ya?ml$/.test(path),
    ),
  ];
  for (const path of new Set(paths)) {
    const found = backlogAt(tree, path);
    const home = found?.home ?? '';
    const isTasks = ['tasks', 'completed'].some((name) => isWithin(posix.join(home, name), dir));
    // Many programs have a config.yml with a project's name.
    if (found && (found.states.length > 0 || found.initial) && (isWithin(dir, home) || isTasks)) return found;
  }
  return undefined;
}

const taskNotesSettings = '.obsidian/plugins/tasknotes/data.json';
const taskNotesSchema = z.object({
  customStatuses: z
    .array(z.object({ value: z.string(), isCompleted: z.boolean().optional(), order: z.number().default(0) }))
    .default([]),
  customPriorities: z.array(z.object({ value: z.string(), weight: z.number().default(0) })).default([]),
  defaultTaskStatus: z.string().optional(),
  fieldMapping: z.object({ status: z.string().optional() }).optional(),
});

function taskNotesIn(tree: Tree): Workflow | undefined {
  const text = readText(tree, taskNotesSettings);
  const settings =
    text === undefined ? undefined : taskNotesSchema.safeParse(unlessThrown(() => JSON.parse(text))).data;
  if (!settings) return undefined;
  const statuses = settings.customStatuses.toSorted((a, b) => a.order - b.order);
  return {
    layout: 'tasknotes',
    states: statuses.map(({ value }) => value),
    initial: settings.defaultTaskStatus,
    done: statuses.filter(({ isCompleted }) => isCompleted).map(({ value }) => value),
    stateKey: settings.fieldMapping?.status,
    priorities: settings.customPriorities.toSorted((a, b) => b.weight - a.weight).map(({ value }) => value),
  };
}

export function readWorkflow(
  tree: Tree,
  dir: string,
  specimens: readonly Specimen[],
  layout?: keyof typeof layouts,
): Workflow | undefined {
  if (layout === 'tasknotes') return taskNotesIn(tree);
  if (layout === 'backlog') return backlogFor(tree, dir, specimens);
  return layout ? undefined : (backlogFor(tree, dir, specimens) ?? taskNotesIn(tree));
}
