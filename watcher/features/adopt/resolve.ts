// Settles files that show what this ledger never saw: a revision, a record, or another ledger's stamp.
import type { CallContext, InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { Command } from '../../../schemas/api/command.ts';
import { typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { type LedgerRecord, ownKeys, stampKeys, typeInId } from '../../../schemas/model/record.ts';
import { type Phrase, say, toRun } from '../../../schemas/model/remedy.ts';
import { own, quoted } from '../../../schemas/model/text.ts';
import { isDangling, itemsOf, matchWord } from '../../../schemas/rules/fields.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Change, Write } from '../../change.ts';
import { readContent } from '../../formats/content.ts';
import type { Patch, Written } from '../../formats/format.ts';
import { type Document, readableDocument } from '../../formats/formats.ts';
import { resolution } from '../../guard/plan/explain.ts';
import { showsUnknownRevision } from '../../guard/plan/merge-base.ts';
import { projection } from '../../guard/plan/plan-record.ts';
import { FileValues } from '../../guard/plan/values.ts';
import type { View } from '../../guard/plan/view.ts';
import { planAhead } from '../../guard/preview.ts';
import { followLedger } from '../../guard/reach.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNamed } from '../records/naming.ts';
import { planAdoption } from './plan.ts';

type Result = OutputOf<'resolveFiles'>;
type Settlement = Pick<Change<Result>, 'commands' | 'optional' | 'writes'>;

interface Disputed {
  path: string;
  bytes: Buffer;
  document: Document;
  /** Undefined where the ledger lacks it. */
  record: LedgerRecord | undefined;
  type: RecordType | undefined;
}

/** Those of the files that have something to settle. Throws for one with a fault of another kind. */
async function findDisputed(workspace: Workspace, paths: string[], view: View): Promise<Disputed[]> {
  const outlooks = await planAhead(workspace, workspace.tree, paths, async () => undefined);
  return paths.flatMap((path) => {
    const { finding, binding } = outlooks.get(path)?.verdict ?? {};
    const bytes = readContent(workspace.tree, path);
    const document = readableDocument(path, bytes);
    if (!finding) return [];
    const refusal = new Problem(
      'invalid_value',
      `${path} is not for resolve to settle.`,
      finding.remedy?.parts ?? finding.message,
    );
    if (!document || !Buffer.isBuffer(bytes)) throw refusal;
    const { reading } = document;
    const { id = '' } = reading.stamp;
    const record = binding?.record;
    const isUnseen = record && id !== '' && (!view.mirror.record(id) || showsUnknownRevision(record, reading, view));
    if (!['unknown_record', 'unknown_revision'].includes(finding.code) && !(finding.code === 'direct_edit' && isUnseen))
      throw refusal;
    const type = typesOf(view.scope.rules).get(record?.type ?? typeInId(id) ?? '') ?? view.scope.typeOf(path);
    return [{ path, bytes, document, record, type }];
  });
}

const rewriting = ({ path, bytes, document }: Disputed, patch: Patch): Write => ({
  path,
  before: bytes,
  after: document.patched(patch),
});

async function takeFiles(files: Disputed[], view: View): Promise<Settlement> {
  const { settings, rules } = view.scope;
  const cannot = (path: string, cause: string, hint: Phrase = ''): Problem =>
    new Problem(
      'invalid_value',
      `${path}: ${cause} Nothing was changed.`,
      say`${hint}To give its values up, ${toRun(resolution(path, 'ledger'))}.`,
    );
  const specimens = files.map(({ path, document: { reading }, record, type }) => {
    if (!type || type.isBuiltin) throw cannot(path, 'It is of no type whose records can be taken from a file.');
    if (record?.archived) throw cannot(path, `${record.id} is archived, and changes no more.`);
    const stamp = { ...reading.stamp, id: record?.id ?? reading.stamp.id };
    return { path, reading: { ...reading, stamp }, fault: undefined };
  });
  // They are adopted like any others, into a ledger that lacks the records which they replace.
  const replaced = new Map(files.flatMap(({ record }) => (record ? [[record.id, record]] : [])));
  const records = view.mirror.records().filter(({ id }) => !replaced.has(id));
  const ground = { settings, inForce: rules, declared: rules, records };
  const { report, command, mending } = await planAdoption(ground, { rules, layout: undefined }, specimens);
  const [misfit] = report.misfits;
  if (misfit) throw cannot(misfit.path, misfit.message, 'Correct the file, and try again. ');
  const adopted = new Map(command.records.map((one) => [one.path, one]));
  for (const { path, record, type } of files) {
    const taken = adopted.get(path);
    if (!taken) throw cannot(path, 'Its values are those of a draft.');
    taken.over = record?.rev;
    for (const [key, { type: kind }] of type?.fields ?? []) {
      const held = itemsOf(record && own(record.fields, key));
      const loose = [taken.fields[key]]
        .flat()
        .find((id) => kind === 'ref' && isDangling(String(id)) && !held.includes(String(id)));
      if (loose)
        throw cannot(
          path,
          `${key} names ${quoted(String(loose).slice(1))}, which is no record, or would close a cycle.`,
          'Resolve that file along with it, or take the reference out. ',
        );
    }
  }
  const restamped = files.filter(({ record, document }) => record && record.id !== document.reading.stamp.id);
  const writes = restamped.map((file) => rewriting(file, new Map([[ownKeys.id, file.record?.id ?? null]])));
  return { commands: [command], optional: mending, writes };
}

/** With no record behind it, a file starts again: as a new record if its state is an entry, and else as a draft. */
function unstamping({ type, document }: Disputed): Map<string, Written> {
  const patch = new Map<string, Written>(stampKeys.map((key) => [key, null]));
  if (!type || type.isBuiltin) return patch;
  const { owner, keep_owner, line } = type.definition;
  if (owner && !keep_owner) patch.set(owner, null);
  if (type.stateKey && !matchWord(String(document.reading.cell(type.stateKey)?.raw), type.entry))
    patch.set(type.stateKey, line.unless[0] ?? null);
  return patch;
}

function takeLedger(files: Disputed[], view: View): Settlement {
  const commands: Command[] = [];
  const writes = files.map((file) => {
    const {
      path,
      record,
      document: { reading },
    } = file;
    const values = new FileValues(path, reading, view);
    const subject = record && { file, reading, values, record, type: typeNamed(view.scope.rules, record.type), view };
    const patch = subject ? projection(subject, []) : unstamping(file);
    const keys = [...(file.type?.governed.keys() ?? []), ownKeys.id, ownKeys.rev];
    const typed = Object.fromEntries(
      keys.flatMap((key) => (reading.cell(key) ? [[key, values.raw(key) ?? null]] : [])),
    );
    // It was written on values that are now gone.
    if (reading.request) typed[ownKeys.request] = reading.request.text;
    const reason = `${path} showed what this ledger never saw, and the ledger's side was taken.`;
    commands.push({ kind: 'refuse', ...(record ? { id: record.id } : { path }), op: ledgerOps.edit, typed, reason });
    return rewriting(file, patch.set(ownKeys.request, null).set(ownKeys.notice, null));
  });
  return { commands, writes };
}

async function plan(
  workspace: Workspace,
  { paths: named, take, folder }: InputOf<'resolveFiles'>,
): Promise<Change<Result>> {
  const { tree, place, state, ledger } = workspace;
  const found = named.map((typed) => {
    const path = fileNamed(tree, place.root, typed, folder);
    if (path) return path;
    throw new Problem(
      'not_found',
      `There is no file ${quoted(typed)}.`,
      'Give its path from the root, or from the current folder.',
    );
  });
  const paths = [...new Set(found)];
  await followLedger(state, ledger, true);
  const view = await workspace.currentView();
  const files = await findDisputed(workspace, paths, view);
  const [known, unknown] = take === 'file' ? (['revised', 'adopted'] as const) : (['rewritten', 'unstamped'] as const);
  const items = paths.map((path): Result['items'][number] => {
    const file = files.find((one) => one.path === path);
    const record = file?.record?.id ?? file?.document.reading.stamp.id ?? null;
    return { path, record, outcome: file ? (file.record ? known : unknown) : 'unchanged' };
  });
  const result = { items, next: null };
  if (files.length === 0) return { result };
  const shows = files.map(({ path }) => path);
  const subject = `Resolve ${shows.length === 1 ? shows[0] : `${shows.length} files`}, taking the ${take}'s values`;
  return {
    result,
    shows,
    headline: { subject },
    ...(take === 'file' ? await takeFiles(files, view) : takeLedger(files, view)),
  };
}

/** No pass comes first, since the guard would put back the very stamp of another ledger that is to be settled. */
export async function resolveFiles(
  workspace: Workspace,
  input: InputOf<'resolveFiles'>,
  context: CallContext,
): Promise<Result> {
  return (await workspace.change({ context, input, reach: 'files', plan: () => plan(workspace, input) })).result;
}
