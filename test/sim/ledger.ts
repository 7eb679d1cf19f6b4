import { existsSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ledgerCalls } from '../../schemas/api/ledger-calls.ts';
import { Secret } from '../../server/ledger/commands/secret.ts';
import { foundLedger, Ledger } from '../../server/ledger/ledger.ts';

export const workspaceId = 'template';

/** In memory where that can be had, since nothing here needs a real sync. */
const scratch = realpathSync.native(existsSync('/dev/shm') ? '/dev/shm' : tmpdir());
export const newFolder = () => mkdtempSync(join(scratch, 'gradline-sim-'));

/** The real ledger on a store, which is founded if it is empty. */
export async function ledgerOn(store, { clock, random, rules }) {
  const now = () => new Date(clock.ms);
  const isEmpty = !store.replica && (await store.read((snapshot) => snapshot.head())).seq === 0;
  if (isEmpty) await foundLedger(store, workspaceId, rules, now());
  return new Ledger({ store, secret: new Secret('secret'), now, random });
}

/** The ledger's calls with no HTTP in between, which would only slow the simulation. */
export function directClient(ledger, caller, onTheWay = () => undefined) {
  const call = (name) => async (input, options) => {
    onTheWay();
    const answer = await ledger[name](ledgerCalls[name].input.parse(input), { caller, ...options });
    onTheWay();
    return answer;
  };
  return new Proxy({}, { get: (_, name) => (name in ledgerCalls ? call(name) : undefined) });
}
