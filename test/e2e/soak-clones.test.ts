import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { allItems } from '../../schemas/api/client.ts';
import { hashesOf, script, Team } from '../support/clones.ts';
import { needsPosix } from '../support/posix.ts';
import { gradline, until } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { taskText } from '../support/space.ts';

const tasks = import.meta.env.MODE === 'long' ? 200 : 8;
const moments = ['before', 'during', 'after'];

/** A `git` that kills gradline around a push. One that is killed during it lands a little later. */
function killingGit(folder) {
  needsPosix();
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  script(
    join(folder, 'git'),
    `case "$KILL $*" in
  before*" push "*) kill -9 $PPID ;;
  during*" push "*) touch "$LATE"; kill -9 $PPID; sleep 0.3; ${git} "$@" >/dev/null 2>&1; rm "$LATE" ;;
  after*" push "*) ${git} "$@"; kill -9 $PPID ;;
  *) exec ${git} "$@" ;;
esac`,
  );
  return `${folder}${delimiter}${process.env.PATH}`;
}

it(`completes each of ${tasks} tasks once in 8 clones that are killed around their pushes`, {
  timeout: 180_000 + tasks * 10_000,
}, async () => {
  const random = seeded(process.env.SEED ?? 1);
  const team = await Team.create({
    before(space) {
      for (let n = 0; n < tasks; n++) space.write(`tasks/${n}.md`, taskText());
      return space.sync();
    },
  });
  const PATH = killingGit(join(team.folder, 'bin'));
  const clones = Array.from({ length: 8 }, () => team.clone());
  const [acknowledged, kills, failures] = [[], [], []];

  async function work(clone, at) {
    const actor = `bot-${at}`;
    let calls = 0;
    const call = async (...words) => {
      // Each clone's first command is killed, so that a short run has every moment too.
      const KILL = calls++ === 0 ? moments[at % 3] : random() < 0.15 ? moments[Math.floor(random() * 3)] : '';
      const env = { PATH, KILL, LATE: clone.path(`.git/late-${calls}`) };
      const { status, stdout } = await gradline(clone.root, [...words, '--actor', actor, '--json'], { env });
      const answer = status === null ? {} : JSON.parse(stdout);
      if (status === null) kills.push(KILL);
      else if (status === 0) acknowledged.push(`${answer.id} ${answer.rev} ${words[0]} ${actor}`);
      else if (!['nothing_ready', 'illegal_transition'].includes(answer.code)) failures.push(answer.detail);
      return answer;
    };
    const isPushing = () => readdirSync(clone.path('.git')).some((name) => name.startsWith('late-'));
    for (;;) {
      const { id, code } = await call('claim', '--lease', 'none');
      if (id && (await call('complete', id)).id) continue;
      // As an agent that was restarted would, it looks for what it holds.
      await until(() => code !== 'nothing_ready' || !isPushing());
      await clone.api.getHome({ fresh: true });
      const { items } = await clone.api.listRecords({ owner: actor });
      for (const held of items) await call('complete', held.id);
      if (code === 'nothing_ready' && items.length === 0) return;
    }
  }
  await Promise.all(clones.map(work));

  expect(await hashesOf(team.first, ...clones)).toEqual([expect.stringMatching(/^1:/)]);
  const applied = [];
  for await (const event of allItems((cursor) => team.first.api.listEvents({ cursor, limit: 1000 })))
    if (event.rev > 1) applied.push(event);
  const ids = (await team.first.records()).map(({ id }) => id).sort();
  for (const op of ['claim', 'complete'])
    expect(
      applied
        .filter((event) => event.op === op)
        .map(({ record }) => record)
        .sort(),
    ).toEqual(ids);
  expect(applied.map(({ record, rev, op, actor }) => `${record} ${rev} ${op} ${actor}`)).toEqual(
    expect.arrayContaining(acknowledged),
  );
  expect([ids.length, new Set(kills), failures]).toEqual([tasks, new Set(moments), []]);
  team.git('fsck', '--strict');
  if (tasks > 8) console.log(`${acknowledged.length} operations acknowledged, ${kills.length} kills`);
});
