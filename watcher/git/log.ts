import type { Version } from '../../schemas/api/workspace-calls.ts';
import { tipOf } from './entries.ts';
import { kindTrailer } from './message.ts';
import { runGit } from './program.ts';
import type { Checkout } from './repository.ts';
import { snapshotRef } from './snapshot-ref.ts';

/** The commits that changed a file, newest first, with the path that it had in each. */
export async function fileLog(
  place: Checkout,
  path: string,
  { tips = ['HEAD', snapshotRef(place)], count = -1 } = {},
): Promise<Version[]> {
  const logs = await Promise.all(
    tips.map(async (ref) => {
      const tip = await tipOf(place.root, ref);
      if (!tip) return [];
      const args = [
        'log',
        '--follow',
        '--no-show-signature',
        '-z',
        '--name-only',
        '--format=%x01%H%x00%aI%x00%an%x00%s',
        `--max-count=${count}`,
      ];
      const output = await runGit(place.root, ['-c', 'diff.relative=false', ...args, tip, '--', path]);
      return `\0${output}`
        .split('\0\u0001')
        .slice(1)
        .map((entry): Version => {
          const [commit = '', at = '', author = '', subject = '', name = ''] = entry.split('\0');
          return {
            commit,
            at: new Date(at).toISOString(),
            author,
            subject,
            path: name.slice(1 + place.prefix.length) || path,
          };
        });
    }),
  );
  const [first = [], second = []] = logs;
  if (first.length === 0 || second.length === 0) return logs.flat();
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
 * For each file below the root, how many commits ago its content last changed. A rename is no change, and neither is
 * the rewriting of links that comes with `gradline mv`.
 */
export async function changeOrder({ root }: Checkout, tip: string): Promise<Map<string, number>> {
  const args = [
    'log',
    '--no-show-signature',
    '--date-order',
    '-z',
    '--name-status',
    '-M',
    '--relative',
    `--format=%x01%(trailers:key=${kindTrailer},valueonly,separator=%x2C)%x02%cn %s`,
    tip,
    '--',
    '.',
  ];
  const order = new Map<string, number>();
  const renamed = new Map<string, string>();
  const commits = `\0${await runGit(root, args)}`.split('\0\u0001').slice(1);
  for (const [age, commit] of commits.entries()) {
    const [header = '', ...cells] = commit.split('\0');
    const [kind, byline = ''] = header.split('\u0002');
    // Release 0.1.0 wrote no trailer. An operation named `move` gives the same subject, but takes no file away.
    const isMove =
      kind === 'move' || (byline.startsWith('gradline Move ') && cells.some((cell) => /^\s*(R\d+|D)$/.test(cell)));
    for (const [path, status] of filesIn(cells, renamed)) {
      if (!order.has(path) && status !== 'R100' && (!isMove || status === 'A')) order.set(path, age);
    }
  }
  return order;
}
