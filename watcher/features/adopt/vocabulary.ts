import { foldWord } from '../../../schemas/model/text.ts';
import { matchWord } from '../../../schemas/rules/fields.ts';

const words = (text: string): string[] => text.split(', ');

/** What people call the stages of work, the likeliest name first. */
const stages = {
  draft: words('draft, 草稿'),
  ready: words(
    'pending, to do, todo, open, ready, new, not started, queued, planned, backlog, 待办, 待处理, 未开始, 未着手, offen, à faire, pendiente',
  ),
  held: words(
    'running, in progress, doing, active, started, wip, working, 进行中, 处理中, 進行中, in arbeit, en cours, en curso',
  ),
  done: words(
    'done, closed, completed, complete, finished, resolved, shipped, published, 已完成, 完成, 完了, erledigt, terminé, hecho',
  ),
  failed: words('failed, error, 失败'),
  dropped: words(
    "cancelled, canceled, dropped, won't do, wontfix, rejected, abandoned, 已取消, 取消, 中止, abgebrochen, annulé, cancelado",
  ),
};
export type Stage = keyof typeof stages;

export function stageOf(state: string): Stage | undefined {
  return (Object.keys(stages) as Stage[]).find((stage) => stages[stage].includes(foldWord(state)));
}

/** Those of some states that stand for a stage, the likeliest first. */
export function statesAt(stage: Stage, states: readonly string[]): string[] {
  return stages[stage].flatMap((word) => states.filter((state) => foldWord(state) === word));
}

const checkboxes = [words('false, true'), words('no, yes'), words('否, 是')];

/** Where states are the values of a checkbox: all of them, from unticked to ticked, with whatever else is between. */
export function checkboxOrder(states: readonly string[]): string[] | undefined {
  const pair = checkboxes.find((values) => states.some((state) => values.includes(foldWord(state))));
  const [off = '', on = ''] = pair?.map((value) => matchWord(value, states) ?? value) ?? [];
  return pair && [off, ...states.filter((state) => state !== off && state !== on), on];
}

const urgencies = words(
  'critical, urgent, highest, p0, 紧急, high, p1, 高, medium, normal, p2, 中, low, p3, 低, lowest, p4, none',
);

/** The most urgent first; words that say nothing of it come last. */
export function byUrgency(a: string, b: string): number {
  const [first = 0, second = 0] = [a, b].map(
    (value) => (urgencies.indexOf(foldWord(value)) + urgencies.length + 1) % (urgencies.length + 1),
  );
  return first - second || a.localeCompare(b, 'en', { numeric: true });
}

const scales = [words('high, medium, low'), words('高, 中, 低')];

/** Files that say only `high` so far will say `low` one day. */
export function wholeScale(found: readonly string[]): string[] {
  const said = found.map(foldWord);
  const scale = said.length > 0 ? scales.find((one) => said.every((word) => one.includes(word))) : undefined;
  return [...found, ...(scale ?? []).filter((word) => !said.includes(word))];
}

/** Folders whose files say `To Do` and are not to be done. */
export const asideFolder = /^_?(archived?|archives|drafts?|templates?|trash|归档|草稿|模板)$/i;

/** A word that is meant as it is spelt, however like another it looks. */
export const isKnownWord = (word: string): boolean => stageOf(word) !== undefined || urgencies.includes(foldWord(word));
