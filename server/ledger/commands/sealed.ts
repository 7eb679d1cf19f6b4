import picomatch from 'picomatch';
import {
  type CheckResult,
  proposalFieldsSchema,
  proposalType,
  type Sealed,
  sealedSchema,
  touchedBy,
} from '../../../schemas/builtin/proposal/shapes.ts';
import { typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { quoted } from '../../../schemas/model/text.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import { lanesOf, regimeOf } from '../../../schemas/rules/lanes.ts';
import { lookUp } from '../store/lookup.ts';
import type { Snapshot } from '../store/store.ts';
import type { Execution } from './execute.ts';

/** Keeps a proposal's content under a name that only the ledger's secret can work out from it. */
export async function seal({ session, secret, isDryRun }: Execution, sealed: Sealed | CheckResult[]): Promise<string> {
  // Through the schema, which leaves out the maker's token.
  const text = JSON.stringify(Array.isArray(sealed) ? sealed : sealedSchema.parse(sealed));
  const name = secret.sign(text);
  if (!isDryRun) await session.tx.putSealed(name, text);
  return name;
}

export async function findSealed(snapshot: Snapshot, proposal: LedgerRecord): Promise<Sealed | undefined> {
  const text = await snapshot.sealed(proposalFieldsSchema.parse(proposal.fields).seal);
  return text === undefined ? undefined : sealedSchema.parse(JSON.parse(text));
}

export async function unseal(snapshot: Snapshot, proposal: LedgerRecord): Promise<Sealed> {
  const sealed = await findSealed(snapshot, proposal);
  if (sealed) return sealed;
  const detail = `What ${proposal.id} staged is not here: backups and exports leave that out.`;
  throw new Problem('not_found', detail, `Run \`gradline proposal drop ${proposal.id}\`, and propose it again.`);
}

export async function lookUpProposal(snapshot: Snapshot, ref: string): Promise<LedgerRecord> {
  const record = await lookUp(snapshot, ref);
  if (record.type === proposalType) return record;
  throw new Problem('not_found', `${quoted(ref)} is a ${record.type}, not a proposal.`, 'gradline proposal list');
}

/** The lanes of a proposal: those that its maker named, and those of its paths and operations. */
export async function lanesFor(snapshot: Snapshot, rules: Rules, { files, ops, lanes }: Sealed): Promise<string[]> {
  const found = new Set(lanes);
  const touched = touchedBy(files).map((path) => path.normalize('NFC'));
  for (const [name, { paths = [] }] of lanesOf(rules)) {
    const matches = picomatch(paths.filter(Boolean), { flags: 'is', dot: true });
    if (touched.some((path) => matches(path))) found.add(name);
  }
  for (const { id, op } of ops) {
    const record = await snapshot.record(id);
    // A record that is yet to be made could be of any type.
    for (const type of record ? [typeNamed(rules, record.type)] : typesOf(rules).values())
      for (const lane of type.operations.get(op)?.lanes ?? []) found.add(lane);
  }
  return [...found].sort();
}

export function needsPerson(rules: Rules, lanes: readonly string[]): boolean {
  return regimeOf(lanesOf(rules), lanes).policy === 'approve';
}
