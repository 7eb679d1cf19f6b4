import { structuredPatch } from 'diff';
import type { OutputOf } from '../../schemas/api/calls.ts';
import { loadFacts, requireSealed } from '../../schemas/builtin/proposal/facts.ts';
import {
  checkResultSchema,
  type Proposal,
  proposalFieldsSchema,
  proposalType,
  type StagedFile,
} from '../../schemas/builtin/proposal/shapes.ts';
import { lanesFor } from '../../schemas/builtin/proposal/staged.ts';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { command } from '../../schemas/model/remedy.ts';
import { quoted } from '../../schemas/model/text.ts';
import { textIn } from '../../watcher/system/encoding.ts';
import { lookUp, readerOf } from './store/lookup.ts';
import type { Snapshot } from './store/store.ts';

/** Past this many differing lines, finding the shortest diff takes too long, and the whole text is shown. */
const maxEditLength = 2000;

/** The hunks of a unified diff. */
function diffOf({ path, base, content = base }: StagedFile): string {
  const sides = [base, path === null ? '' : content].map((side) => Buffer.from(side, 'base64'));
  const [before, after] = sides.map(textIn);
  if (before === undefined || after === undefined)
    return path !== null && base === content ? '' : `Not text: ${sides.map(({ length }) => length).join(' → ')} bytes`;
  const [was, now] = [before, after].map((text) => text.replaceAll('\r\n', '\n')) as [string, string];
  const remark =
    was !== '' && now !== '' && before.includes('\r\n') !== after.includes('\r\n')
      ? [`\\ Its line ends become ${after.includes('\r\n') ? 'CRLF' : 'LF'}`]
      : [];
  const hunks = structuredPatch('', '', was, now, '', '', { context: 3, maxEditLength })?.hunks;
  const marked = (sign: string, text: string): string[] =>
    text === ''
      ? []
      : text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => sign + line);
  const lines = hunks?.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return [...remark, ...(lines ?? [...marked('-', was), ...marked('+', now)])].join('\n');
}

async function lookUpProposal(snapshot: Snapshot, ref: string): Promise<LedgerRecord> {
  const record = await lookUp(snapshot, ref);
  if (record.type === proposalType) return record;
  throw new Problem('not_found', `${quoted(ref)} is a ${record.type}, not a proposal.`, command('proposal', 'list'));
}

/** What is staged, as a workspace needs it to check or land the proposal. */
export async function viewStaging(snapshot: Snapshot, ref: string): Promise<OutputOf<'getStaging'>> {
  const record = await lookUpProposal(snapshot, ref);
  const { files, ops } = requireSealed(record, await loadFacts(readerOf(snapshot), record));
  return { record, files, ops };
}

/** The goal, the diff and the check results. The rationale is the record's, and so absent until the verdict. */
export async function viewProposal(snapshot: Snapshot, ref: string): Promise<Proposal> {
  const record = await lookUpProposal(snapshot, ref);
  const { id, rev, title, status, created_at, updated_at } = record;
  const { seal: _seal, applied: _applied, ...fields } = proposalFieldsSchema.parse(record.fields);
  const facts = await loadFacts(readerOf(snapshot), record);
  const { sealed } = facts;
  const rules = await snapshot.rules((await snapshot.head()).rules);
  return {
    id,
    rev,
    goal: title,
    status: status ?? '',
    ...fields,
    lanes: sealed ? lanesFor({ rules, types: typesOf(rules) }, sealed, facts) : [],
    files: sealed?.files.map((file) => ({ from: file.from, path: file.path, diff: diffOf(file) })) ?? [],
    ops: sealed?.ops.map(({ fence: _fence, ...op }) => op) ?? [],
    results: checkResultSchema
      .array()
      .parse(JSON.parse((fields.results && (await snapshot.sealed(fields.results))) || '[]')),
    created_at,
    updated_at,
  };
}
