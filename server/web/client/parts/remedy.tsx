import type { JSX } from 'preact';
import { actionsIn, type Remedy } from '../../../../schemas/model/remedy.ts';
import { isPossible, operate } from './operations.ts';
import { Action } from './prompts.tsx';
import { labelOf, targetOf } from './text.tsx';

/** A button for each operation of a remedy that can be run now. */
export function remedyButtons(remedy: Remedy | undefined): JSX.Element[] {
  return actionsIn(remedy?.parts ?? []).flatMap((step) => {
    const [record, { op = '' }] = [targetOf(step), step];
    if (!record || !isPossible(record, op)) return [];
    return <Action label={labelOf(step)} key={labelOf(step)} run={() => operate(record, op, step)} />;
  });
}
