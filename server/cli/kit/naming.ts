import type { OutputOf } from '../../../schemas/api/calls.ts';
import type { Invocation } from './invocation.ts';
/** On a server there are no files to name it by. */
export async function recordNamed(run: Invocation, ref: string): Promise<OutputOf<'resolve'>> {
  return run.home.place ? run.reader.resolve({ ref, folder: run.folder }) : run.reader.getRecord({ id: ref });
}
