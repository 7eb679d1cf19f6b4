import type { Version } from '../../schemas/api/workspace-calls.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { tipOf, treeEntries } from './entries.ts';
import { kindTrailer, relinkedTrailer } from './message.ts';
import { type GitOptions, isPartialClone, offline, readGitConfig, runGit, withSettings } from './program.ts';
import type { Checkout } from './repository.ts';
import { snapshotRef } from './snapshot-ref.ts';

/** Without the settings that people have for reading it themselves. */
const plainLog = [
  ...withSettings('diff.relative=false', 'log.follow=false', 'log.showRoot=true', 'log.showSignature=false'),
  ...['log', '--encoding=UTF-8'],
];

/** Runs `git log`. Each commit has the parts that `formats` ask for, and then the cells that list its files. */
export async function readLog(
  cwd: string,
  formats: readonly string[],
  args: readonly string[],
  options?: GitOptions,
): Promise<{ parts: string[]; cells: string[] }[]> {
  const log = [...plainLog, '-z', `--format=%x01${formats.join('%x00')}`];
  const output = await runGit(cwd, [...log, ...args], options).catch(asProblem);
  if (output instanceof Problem) {
    const hint = 'This is a partial clone, whose old versions Git has to fetch. Try again when `git fetch` works.';
    throw isPartialClone(readGitConfig(cwd)) ? new Problem(output.code, output.message, hint) : output;
  }
  const commits = `\0${output}`.split('\0\u0001').slice(1);
  return commits
    .map((commit) => commit.split('\0'))
    .map((cells) => ({ parts: cells.slice(0, formats.length), cells: cells.slice(formats.length) }));
}

/** Those of some paths that HEAD's history has added with or after its deletion of a file, if it did that since a time. */
export async function successorsOf(
  root: string,
  path: string,
  since: string,
  paths: readonly string[],
): Promise<string[]> {
  const [last] = await readLog(root, ['%P', '%at'], ['--max-count=1', '--no-renames', '--diff-filter=D', '--', path]);
  const [parents = '', seconds] = last?.parts ?? [];
  if (!last || Number(seconds) < Math.floor(Date.parse(since) / 1000)) return [];
  const before = await treeEntries(root, parents.split(' ')[0], paths);
  return paths.filter((one) => !before.has(one));
}

/** A commit that changed a file, with the file's blobs before and after. Where there was none, the id is all zeros. */
export type Step = Version & { blobs: [string, string] };

/** The commits that changed a file, newest first, with the path that it had in each. */
export async function fileLog(place: Checkout, path: string, { count = -1 } = {}): Promise<Step[]> {
  const versionsOn = async (ref: string): Promise<Step[]> => {
    const tip = await tipOf(place.root, ref);
    if (!tip) return [];
    const args = ['--follow', '--raw', '--no-abbrev', `--max-count=${count}`, tip, '--', path];
    const commits = await readLog(place.root, ['%H', '%aI', '%an', '%s'], args);
    return commits.map(
      ({ parts: [commit = '', at = '', author = '', subject = ''], cells: [status = '', name = '', renamed] }) => {
        const [, , before = '0', after = '0', kind = ''] = status.trim().split(' ');
        const former = (/^[RC]/.test(kind) ? (renamed ?? '') : name).slice(place.prefix.length);
        return {
          commit,
          at: new Date(at).toISOString(),
          author,
          subject,
          path: former || path,
          blobs: [before, after],
        };
      },
    );
  };
  const [first, second] = await Promise.all([versionsOn('HEAD'), versionsOn(snapshotRef(place))]);
  if (first.length === 0 || second.length === 0) return [...first, ...second];
  return [...new Map([...second, ...first].map((version) => [version.commit, version])).values()].sort((a, b) =>
    b.at.localeCompare(a.at),
  );
}

/**
 * The files of one commit in a `git log -z -M`, each under its present name and with what Git says before that. Going
 * from the newest commit, `renamed` collects the present name of each file that has had another.
 */
export function* filesIn(cells: readonly string[], renamed: Map<string, string>): Generator<[string, string]> {
  for (let at = 0; at + 1 < cells.length; at += 2) {
    const status = cells[at]?.trim() ?? '';
    const former = /R\d+$/.test(status) ? cells[++at] : undefined;
    const name = cells[at + 1] ?? '';
    const path = renamed.get(name) ?? name;
    if (former !== undefined) renamed.set(former, path);
    yield [path, status];
  }
}

/**
 * For each file below the root, the commit that last changed its content, and how many commits ago that was. A rename is
 * no change, and neither is the rewriting of links that comes with `gradline mv` or with a new note.
 */
export async function changeOrder(
  { root }: Checkout,
  tip: string,
): Promise<Map<string, { age: number; commit: string }>> {
  const formats = [
    '%H',
    `%(trailers:key=${kindTrailer},valueonly,separator=%x2C)`,
    '%cn %s',
    `%(trailers:key=${relinkedTrailer},valueonly)`,
  ];
  const args = ['--date-order', '--name-status', '--relative', tip, '--', '.'];
  // Nothing is fetched for this. A rename with no edit is known without the blobs; without the trees, nothing is.
  const commits = isPartialClone(readGitConfig(root))
    ? await readLog(root, formats, ['-M100%', ...args], offline).catch(() => [])
    : await readLog(root, formats, ['-M', ...args]);
  const order = new Map<string, { age: number; commit: string }>();
  const renamed = new Map<string, string>();
  for (const [age, { parts, cells }] of commits.entries()) {
    const [commit = '', kind, byline = '', trailers = ''] = parts;
    const relinked = new Set(trailers.split('\n').map((path) => renamed.get(path) ?? path));
    // Release 0.1.0 wrote no trailer. An operation named `move` gives the same subject, but takes no file away.
    const isMove =
      kind === 'move' || (byline.startsWith('gradline Move ') && cells.some((cell) => /^\s*(R\d+|D)$/.test(cell)));
    for (const [path, status] of filesIn(cells, renamed)) {
      const isEdit = status !== 'R100' && (!isMove || status === 'A') && !relinked.has(path);
      if (isEdit && !order.has(path)) order.set(path, { age, commit });
    }
  }
  return order;
}
