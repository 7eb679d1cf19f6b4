// What `doctor` says of a workspace on its own branch. Its worktree has been repaired by then, as far as it can be.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '../../schemas/api/client.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { countOf, shellWord } from '../../schemas/model/text.ts';
import { headEntries } from '../../watcher/git/entries.ts';
import { runGit } from '../../watcher/git/program.ts';
import { currentBranch } from '../../watcher/git/refs.ts';
import { codeTreeOf } from '../../watcher/place/caller.ts';
import { pointerName } from '../../watcher/place/own-branch.ts';
import type { Place } from '../../watcher/place/place.ts';
import type { Finding } from './doctor.ts';

type Result = Omit<Finding, 'check'>;

async function* besideCode({ root }: Place, code: string): AsyncIterable<Result> {
  const asPattern = { accept: [1], env: { GIT_LITERAL_PATHSPECS: undefined } };
  if ((await runGit(code, ['check-ignore', '--no-index', '--', root], asPattern)).length === 0)
    yield {
      level: 'problem',
      message: `A .gitignore of the code lets ${root} in, so \`git add -A\` would add it.`,
      remedy: 'List that folder at the end of the .gitignore.',
    };
  if ((await headEntries(code, [pointerName])).size === 0)
    yield {
      level: 'advice',
      message: `The code's branch has no ${pointerName}, so a fresh clone will not find the workspace.`,
      remedy: existsSync(join(code, pointerName))
        ? `Commit ${join(code, pointerName)} with the code.`
        : say`Run ${command('init', '--branch')} in the code's work tree, and commit the file that it writes.`,
    };
}

export async function* branch(place: Place, client: Client): AsyncIterable<Result> {
  const { root, repository } = place;
  const name = repository.ownBranch;
  if (!name) return;
  if (currentBranch(repository)) yield { level: 'ok', message: `${root} is a locked worktree on the branch ${name}.` };
  else
    yield {
      level: 'problem',
      message: `${root} has a detached HEAD, so nothing reaches the branch ${name}.`,
      remedy: `git -C ${shellWord(root)} switch ${name}`,
    };
  const code = codeTreeOf(place, undefined);
  if (code !== repository) yield* besideCode(place, code.workTree);
  const unsent = Number(
    String(await runGit(root, ['rev-list', '--count', `refs/heads/${name}`, '--not', '--remotes'])),
  );
  if ((await client.getHome({})).home === 'local')
    yield {
      level: 'advice',
      message: 'The branch is not pushed while the ledger is in this clone alone.',
      remedy: say`To share both, run ${asMaintainer(command('connect', '--git'))} and then ${command('sync')}.`,
    };
  else if (unsent > 0)
    yield { level: 'advice', message: `No remote has the last ${countOf(unsent, 'commit')}.`, remedy: command('sync') };
}
