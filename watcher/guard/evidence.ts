import { createHash } from 'node:crypto';
import { createReadStream, existsSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from '../../schemas/api/command.ts';
import { type Evidence, isUrl } from '../../schemas/model/evidence.ts';
import { asRefusal } from '../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../schemas/model/record.ts';
import { quoted } from '../../schemas/model/text.ts';
import { invalidValue } from '../../schemas/rules/fields.ts';
import { commitNamed } from '../git/entries.ts';
import type { Place } from '../place/place.ts';
import { toWorkspacePath } from '../tree/paths.ts';

async function fileEvidence({ root, repository }: Place, ref: string, folder: string): Promise<Evidence | undefined> {
  const found = [resolve(root, folder, ref), resolve(root, ref), resolve(repository.workTree, ref)].find((path) =>
    existsSync(path),
  );
  if (!found) return undefined;
  const path = realpathSync.native(found);
  if (!isWorkspacePath(toWorkspacePath(repository.workTree, path)) || !statSync(path).isFile()) {
    throw invalidValue(
      'evidence',
      `${quoted(ref)} is not a file in this work tree.`,
      'Name a file inside the repository, not a folder.',
    );
  }
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return { kind: 'path', ref: toWorkspacePath(root, path), sha256: hash.digest('hex'), verified: true };
}

async function commitEvidence({ root }: Place, ref: string): Promise<Evidence | undefined> {
  const commit = /^\w[\w./~^-]*$/.test(ref) && !ref.includes('..') ? await commitNamed(root, ref) : undefined;
  return commit === undefined ? undefined : { kind: 'commit', ref: commit, verified: true };
}

/** An operation's arguments with the files and commits in its `evidence` checked. The ledger judges the rest. */
export async function withEvidence(
  place: Place,
  args: Record<string, unknown>,
  folder = '',
): Promise<Record<string, unknown>> {
  if (args.evidence === undefined) return args;
  const evidence: (Evidence | string)[] = [];
  for (const ref of [args.evidence].flat()) {
    if (typeof ref !== 'string' || ref.trim() === '' || ref.includes('\0'))
      throw invalidValue('evidence', 'Each piece of evidence is a text.', 'Give a path, a commit, a record or a URL.');
    evidence.push(
      isUrl(ref) ? ref : ((await fileEvidence(place, ref, folder)) ?? (await commitEvidence(place, ref)) ?? ref),
    );
  }
  return { ...args, evidence };
}

/** A command with the arguments of each of its operations passed through `check`. */
export async function withCheckedArgs(
  command: Command,
  check: (args: Record<string, unknown>) => Promise<Record<string, unknown>>,
): Promise<Command> {
  if (command.kind === 'operate') return { ...command, args: await check(command.args) };
  if (command.kind !== 'request') return command;
  return {
    ...command,
    steps: await Promise.all(command.steps.map(async ({ op, args }) => ({ op, args: await check(args) }))),
  };
}

/** What has become of a piece of evidence since it was checked. */
export async function changeIn(place: Place, evidence: Evidence): Promise<'changed' | 'gone' | undefined> {
  if (evidence.kind === 'commit') return (await commitEvidence(place, evidence.ref)) ? undefined : 'gone';
  if (evidence.kind !== 'path') return undefined;
  const now = existsSync(resolve(place.root, evidence.ref))
    ? await fileEvidence(place, evidence.ref, '').catch(asRefusal)
    : undefined;
  return now && 'sha256' in now ? (now.sha256 === evidence.sha256 ? undefined : 'changed') : 'gone';
}
