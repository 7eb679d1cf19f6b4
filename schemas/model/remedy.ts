// A way out is prose with actions in it. The actions are data, and each door has one `Wording` for them.
import * as z from 'zod';
import { shellWord } from './text.ts';

const actionSchema = z.object({
  op: z.string().optional().describe('An operation on the record `id`'),
  id: z.string().optional(),
  args: z.record(z.string(), z.union([z.string(), z.array(z.string())])).optional(),
  needs: z.array(z.string()).optional().describe('Arguments that whoever acts must supply'),
  command: z.array(z.string()).optional().describe('The words after `gradline`'),
  line: z.string().optional().describe('The `do:` line that asks for it, where only the file at `path` can'),
  path: z.string().optional(),
  role: z.string().optional().describe('The role that it takes. Alone, it means the same call in that role'),
});
export type Action = z.infer<typeof actionSchema>;

/** An action with a `verb` is introduced by it, or by the door's own. */
const stepSchema = actionSchema.extend({ verb: z.string().optional() });
export type Step = z.infer<typeof stepSchema>;
type Part = string | Step;

export const remedySchema = actionSchema
  .extend({ parts: z.array(z.union([z.string(), stepSchema])).describe('The hint or message, as prose and actions') })
  .meta({ id: 'Remedy' });
export type Remedy = z.infer<typeof remedySchema>;

export type Phrase = Part | readonly Part[];
export type Wording = (step: Step) => string;

const partsOf = (phrase: Phrase): Part[] => [phrase].flat().filter((part) => part !== '');

/** A template whose actions stay data. */
export function say(prose: TemplateStringsArray, ...inserts: (Phrase | number)[]): Phrase {
  const phrases = inserts.map((insert) => (typeof insert === 'number' ? String(insert) : insert));
  return prose.flatMap((text, at) => [text, ...partsOf(phrases[at] ?? '')]);
}

export const command = (...words: string[]): Action => ({ command: words });
export const asMaintainer = (action: Action): Action => ({ ...action, role: 'maintainer' });
export const toRun = (action: Action): Step => ({ ...action, verb: 'run' });

/** `run a, b or c`. The verb comes again where the role changes, since a door may then have another. */
export function toRunAll(actions: readonly Action[], last = ' or ', between = ', '): Phrase {
  return actions.flatMap((action, at) => [
    at === 0 ? '' : at === actions.length - 1 ? last : between,
    at === 0 || action.role !== actions[at - 1]?.role ? toRun(action) : action,
  ]);
}

export const actionsIn = (phrase: Phrase): Step[] => partsOf(phrase).filter((part) => typeof part !== 'string');

/** The action of a phrase that is nothing else. */
export const soleAction = (phrase: Phrase): Step | undefined =>
  partsOf(phrase).length === 1 ? actionsIn(phrase)[0] : undefined;

/** What changes something comes before what only shows something, and that is what takes a role. */
export function remedyOf(phrase: Phrase): Remedy | undefined {
  const actions = actionsIn(phrase);
  const main = actions.find(({ op }) => op) ?? actions.find(({ role }) => role) ?? actions[0];
  return main && { ...actionSchema.parse(main), parts: partsOf(phrase) };
}

/** Stands for a value that the reader supplies. */
export const blank = '"…"';

function operationWords({ op = '', id = '', args = {}, needs = [] }: Action): string[] {
  if (op === 'takeover') return ['claim', shellWord(id), '--takeover'];
  const given = Object.entries(args).flatMap(([key, value]) =>
    [value].flat().map((item) => shellWord(`${key}=${item}`)),
  );
  const pairs = [...given, ...needs.map((name) => `${shellWord(name)}=${blank}`)];
  if (op === 'set') return [op, shellWord(id), ...pairs];
  if (op === 'fail' && needs.join() === 'reason') return [op, shellWord(id), '--reason', blank];
  if (op === 'complete' && needs.join() === 'evidence') return [op, shellWord(id), '--evidence', blank];
  const hasCommand = ['claim', 'complete', 'release', 'archive'].includes(op) && pairs.length === 0;
  return hasCommand ? [op, shellWord(id)] : ['do', shellWord(id), op, ...pairs];
}

/** An action as it is typed into a shell. */
export function commandLine(action: Action, program = 'gradline'): string {
  if (action.line) return action.line;
  const own = action.command?.map((word) => (word === blank || word === '…' ? word : shellWord(word)));
  const words = own ?? (action.op && operationWords(action));
  return [...(words ? [program, ...words] : []), ...(action.role ? ['--as', shellWord(action.role)] : [])].join(' ');
}

export const asCommand = (step: Step, program?: string): string =>
  `${step.verb ? `${step.verb} ` : ''}\`${commandLine(step, program)}\``;

export const worded = (phrase: Phrase, wording: Wording = asCommand): string =>
  partsOf(phrase)
    .map((part) => (typeof part === 'string' ? part : wording(part)))
    .join('');

/** The wording of a terminal, and of `hint`. A command that stands alone is bare, so that the line can be pasted. */
export function inShell(phrase: Phrase, program?: string): string {
  const action = soleAction(phrase);
  return action ? commandLine(action, program) : worded(phrase, (step) => asCommand(step, program));
}
