import type { InputOf, OutputOf } from '../../schemas/api/calls.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { importLines } from './import.ts';
import type { Store } from './store/store.ts';

/** Parts wait in the store, so that any of several servers can take any of them. */
export function takeUpload(
  store: Store,
  { upload, part, lines, sealed, last }: InputOf<'uploadLedger'>,
): Promise<OutputOf<'uploadLedger'>> {
  const nameOf = (number: number): string => `upload-${upload}-${number}`;
  return store.transaction(async (tx) => {
    if ((await tx.head()).workspace !== '')
      throw new Problem(
        'already_exists',
        'This server holds a ledger already.',
        'Connect to it, or use another server.',
      );
    for (const [name, text] of Object.entries(sealed)) await tx.putSealed(name, text);
    await tx.putSealed(nameOf(part), lines);
    async function* allLines(): AsyncGenerator<string> {
      for (let number = 0; number <= part; number++) {
        yield* ((await tx.sealed(nameOf(number))) ?? '').split('\n');
        await tx.putSealed(nameOf(number), undefined);
      }
    }
    if (last) await importLines(tx, allLines());
    const { ledger, epoch, seq } = await tx.head();
    return { ledger, epoch, seq };
  });
}
