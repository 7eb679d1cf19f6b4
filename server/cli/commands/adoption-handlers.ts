import { existsSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { type Adoption, adoptionCalls, type Remark } from '../../../schemas/api/adoption-calls.ts';
import { validInput } from '../../../schemas/api/call.ts';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, listOf, oneLine, own } from '../../../schemas/model/text.ts';
import { unfinishedOperation, wayOutOf } from '../../../watcher/git/activity.ts';
import { privacyInClone, privacyOf } from '../../../watcher/git/exposure.ts';
import { findRepository } from '../../../watcher/git/repository.ts';
import { isDueToJoin, ledgerLocation, readAddress } from '../../../watcher/place/address.ts';
import { readConfig } from '../../../watcher/place/config.ts';
import { editsInObsidian, isVault } from '../../../watcher/place/obsidian.ts';
import { findRoot, locate } from '../../../watcher/place/place.ts';
import { decodeAnySize } from '../../../watcher/system/encoding.ts';
import { storedPath } from '../../../watcher/system/read.ts';
import { isWithin, toWorkspacePath } from '../../../watcher/tree/paths.ts';
import { readInput } from '../kit/input.ts';
import { Invocation, validActor } from '../kit/invocation.ts';
import { forTerminal, paint, reportProgress, safe } from '../kit/terminal.ts';

type AdoptOptions = Pick<InputOf<'adopt'>, 'type' | 'layout' | 'apply'>;

const maxListed = 30;

function folderAt(run: Invocation, dir: string): string {
  const path = resolve(run.cwd, dir);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return storedPath(path);
  throw new Problem('not_found', `There is no folder ${path}.`, 'Name the folder that holds the files.');
}

export async function advise(run: Invocation, dir: string | undefined): Promise<void> {
  const root = folderAt(run, dir ?? '.');
  const advice = await (await import('../../../watcher/features/adopt/advise.ts')).advise(root, reportProgress);
  const { summary, items, type, adopt: folder } = advice;
  const ranked = items
    .slice(0, 8)
    .map(({ field, folder: where, evidence }) =>
      [
        paint('bold', safe(oneLine(`${field} in ${where || '.'}/`))),
        ...evidence.map((line) => `  ${safe(oneLine(line))}`),
      ].join('\n'),
    );
  const first = findRoot(root) ? '' : say`run ${command('init')}, and `;
  const way = say`${command('adopt', folder ?? '.')} previews adopting the files, with a type that it infers from them alone. To use this one, ${first}put it in gradline.yaml first.`;
  const next = type ? [safe(type.trimEnd()), forTerminal(way, dir === undefined ? run.options.C : root)] : [];
  await run.print(advice, () => [safe(summary), ...ranked, ...next].join('\n\n'));
}

function listed(heading: string, remarks: readonly Remark[]): string[] {
  const lines = remarks
    .slice(0, maxListed)
    .map(({ path, line, message }) => `  ${safe(oneLine(path))}:${line}: ${safe(message)}`);
  if (remarks.length > maxListed) lines.push(`  and ${remarks.length - maxListed} more, which --json lists`);
  return remarks.length === 0 ? [] : ['', heading, ...lines];
}

function replacement({ applied, types: [name] }: Adoption, files: string[]): string {
  const what = `the unused type ${name} that init wrote, for ${listOf(files, 'and')}`;
  return applied
    ? `That replaced ${what}. Git's history of gradline.yaml has it.`
    : `That would replace ${what}. To keep both, name the new one with --type.`;
}

function describe(adoption: Adoption): string[] {
  const { applied, types, layout, definition, adopted, already, drafts, states, misfits, remarks } = adoption;
  const byState = Object.entries(states)
    .map(([state, count]) => `${count} ${state}`)
    .join(', ');
  const rest = [
    already > 0 && `${already} already in the ledger`,
    drafts > 0 && `${drafts} left as they are: drafts, or not of the type`,
  ].filter(Boolean);
  return [
    ...(definition && !applied ? [safe(`With the layout ${layout}, gradline.yaml would get:\n\n${definition}`)] : []),
    safe(
      `${applied ? 'Adopted' : 'Would adopt'} ${countOf(adopted, 'file')}${types.length > 0 ? ` as ${listOf(types, 'and')}` : ''}${byState && ` (${byState})`}${rest.map((part) => `; ${part}`).join('')}.`,
    ),
    ...(adoption.replaces ? [paint('yellow', safe(replacement(adoption, adoption.replaces)))] : []),
    ...listed(paint('yellow', `${countOf(misfits.length, 'file')} cannot be adopted:`), misfits),
    ...listed('References that stay as they are spelt:', remarks),
    ...(adoption.warning ? ['', paint('yellow', safe(adoption.warning))] : []),
  ];
}

const rehearsals = (): Promise<typeof import('../../../watcher/features/adopt/rehearse.ts')> =>
  import('../../../watcher/features/adopt/rehearse.ts');

/**
 * Makes the workspace if there is none, and a ledger although the files have stamps: they are about to be its records.
 * All that could refuse comes first, so that a refusal leaves neither.
 */
async function prepare(run: Invocation, root: string, preview: () => Promise<Adoption>): Promise<void> {
  const { GRADLINE_TOKEN: token, GRADLINE_STATE_DIR: stateDir } = process.env;
  if (!token) requireRole(run.options.as ?? 'worker', 'maintainer', 'Adopting files');
  const isNew = !findRoot(root);
  const hasLedger = (): boolean =>
    Boolean(ledgerLocation(run.place) || isDueToJoin(run.place, readAddress(run.place.stateDir)));
  if (!isNew && hasLedger()) return;
  if (isNew && token && !stateDir)
    throw new Problem('forbidden', 'A new ledger cannot know GRADLINE_TOKEN.', 'Unset it, and add --as maintainer.');
  if (run.namedActor !== undefined) validActor(run.namedActor);
  const repository = findRepository(root);
  const hold = repository && unfinishedOperation(repository);
  if (hold) throw new Problem('unavailable', `Nothing was changed, since ${hold.cause}.`, wayOutOf(hold));
  const { types } = await preview();
  await run.close();
  if (isNew) await (await import('../../../watcher/init/init.ts')).initWorkspace(root, { adopting: types });
  if (!hasLedger()) await (await import('../../admin/create.ts')).createLedger(run.home, { isRebuilding: true });
}

export async function adopt(outer: Invocation, typed: string, options: AdoptOptions): Promise<void> {
  const here = storedPath(outer.cwd);
  const fromRoot = resolve(locate(here)?.root ?? here, typed);
  const folder = folderAt(outer, existsSync(resolve(here, typed)) || !existsSync(fromRoot) ? typed : fromRoot);
  const root = findRoot(folder) ?? (isWithin(here, folder) ? here : folder);
  const served = locate(folder)?.root ?? root;
  if (served !== root)
    throw new Problem('bad_request', `${folder} is outside the workspace.`, `Move it into ${served} first.`);
  const run = new Invocation({ ...outer.options, C: root });
  try {
    const input = validInput(adoptionCalls.adopt, { dir: toWorkspacePath(root, folder) || '.', ...options });
    // So that the progress shows here, and a running watcher's API is not held up.
    run.isInProcess = true;
    const preview = async (): Promise<Adoption> => {
      if (findRoot(root)) return run.client.adopt({ ...input, apply: false });
      const { bareSite, rehearseAdoption } = await rehearsals();
      return (await rehearseAdoption(bareSite(root, reportProgress), input)).report;
    };
    if (options.apply) await prepare(run, root, preview);
    const adoption = options.apply ? await run.client.adopt(input) : await preview();
    const next =
      adoption.applied || adoption.adopted === 0
        ? []
        : ['', 'Nothing was written. To do it, add --apply --as maintainer.'];
    const rules = findRoot(root) ? unlessThrown(() => readConfig(root).rules) : undefined;
    const isUndecided = adoption.types.some((name) => !own(rules?.types ?? {}, name)?.on_edit);
    const choice = isUndecided && isVault(root) ? ['', editsInObsidian] : [];
    await outer.print(adoption, () => [...describe(adoption), ...choice, ...next].join('\n'));
  } finally {
    await run.close();
  }
}

const outcomeWords = {
  revised: "the ledger has taken the file's values",
  adopted: 'adopted as it is',
  rewritten: "it shows the ledger's values, and the audit trail has its own",
  unstamped: 'it has lost its stamp and starts afresh, and the audit trail has its values',
  unchanged: 'there is nothing to settle',
};

export async function resolveFiles(
  run: Invocation,
  paths: string[],
  { take }: Pick<InputOf<'resolveFiles'>, 'take'>,
): Promise<void> {
  const result = await run.client.resolveFiles({ paths, take, folder: run.folder });
  await run.print(result, () =>
    result.items.map(({ path, outcome }) => `${safe(oneLine(path))}: ${outcomeWords[outcome]}.`).join('\n'),
  );
}

/** beads is often kept out of Git on purpose, and the files that are made of it would be committed. */
async function requireKeptPrivate({ cwd }: Invocation, file: string, dir: string): Promise<void> {
  const repository = file === '-' ? undefined : findRepository(cwd);
  const privacy = repository && (await privacyInClone({ repository }, resolve(cwd, file)));
  const sample = posix.join(dir, 'issue.md');
  if (privacy && !(await privacyOf(locate(cwd)?.root ?? cwd, [sample])).has(sample))
    throw new Problem(
      'forbidden',
      `Git ${privacy} ${file}, and would commit its issues in the clear in ${dir}/. Nothing was imported.`,
      'Have .gitattributes encrypt that folder first. To make them public, import a copy that lies outside the repository.',
    );
}

export async function importBeads(
  run: Invocation,
  file: string,
  options: { dir: string; type: string },
): Promise<void> {
  const decoded = decodeAnySize(await readInput(run, file));
  if (!('text' in decoded))
    throw new Problem('unreadable', `${file}, line ${decoded.line}: ${decoded.message}`, 'Nothing was imported.');
  const input = validInput(adoptionCalls.importBeads, { text: decoded.text, ...options });
  await requireKeptPrivate(run, file, options.dir);
  const preview = async (): Promise<Adoption> => {
    const { bareSite, rehearseImport } = await rehearsals();
    return (await rehearseImport(bareSite(storedPath(run.cwd), reportProgress), input)).report;
  };
  if (!locate(run.cwd)) await prepare(run, run.cwd, preview);
  run.isInProcess = true;
  const result = await run.client.importBeads(input);
  const { bad_lines, unused_lines, not_kept } = result;
  const inFile = (lines: typeof bad_lines): Remark[] => lines.map((one) => ({ ...one, path: file }));
  if (bad_lines.length + result.misfits.length > 0) run.exitStatus = 1;
  const head = safe(
    `Wrote ${countOf(result.written, 'file')} in ${options.dir}/, and skipped ${countOf(result.skipped, 'row')} of other kinds.`,
  );
  await run.print(result, () =>
    [
      head,
      ...describe(result),
      ...listed('Rows that were not taken:', inFile(unused_lines)),
      ...(not_kept.length > 0 ? ['', safe(`The files have no place for ${listOf(not_kept)}.`)] : []),
      ...listed(paint('yellow', 'Lines that cannot be read:'), inFile(bad_lines)),
    ].join('\n'),
  );
}
