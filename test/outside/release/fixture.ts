// Has the built program store one of everything, as test/fixtures/VERSION and test/surfaces/VERSION.txt. Once a version is
// released, those are never made again.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { version } from '../../../watcher/system/package-files.ts';
import { withGradlineOnPath } from '../../support/on-path.ts';
import { newDatabase } from '../../support/postgres.ts';
import { bin, Daemon, projectRoot, run } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';
import { surfaceOf } from '../../support/surface.ts';

const work = `
  gradline init && rm -r raw compiled tasks AGENTS.md
  gradline new task Old && gradline archive tasks/old.md
  gradline new task Plan labels=io,q1 start=2020-01-01
  gradline new task First parent=Plan due=2026-12-31 --body '- [x] Done'
  gradline new task Second depends_on=First parent=Plan
  gradline new task 第三个 priority=high
  gradline claim tasks/first.md --actor bot-1 && gradline comment tasks/first.md '引号 "stay"' --actor bot-1
  gradline do tasks/first.md submit --actor bot-1 --evidence gradline.yaml && gradline do tasks/first.md accept
  gradline set tasks/plan.md labels+=later && gradline undo tasks/plan.md
  gradline claim tasks/second.md --actor bot-1 --lease none
  gradline do tasks/plan.md cancel --actor bot-1 || [ $? = 3 ]
  sed -i 's/status: done/status: runing/' tasks/first.md && gradline sync && sed -i /ledger_notice/d tasks/first.md
  gradline job run digest -- gradline job once digest 'letter 1' letters=1 -- true
  gradline job lesson digest 'The feed repeats its last item.'
  echo '[{"op": "add", "text": "Use pnpm"}]' | gradline memory apply
  echo '[{"op": "write", "path": "compiled/page.md", "text": "A page.\\n"}]' |
    gradline propose 'Add a page' --rationale 'It was missing' --changes - --actor bot-1
  gradline setup claude && gradline setup git && gradline sync`;

it(`stores what release ${version} makes`, async () => {
  const fixture = join(projectRoot, 'test/fixtures', version);
  expect(existsSync(fixture), `${fixture} is there already`).toBe(false);
  const [space, out] = [new Space(tempFolder()), new Space(tempFolder())];
  const sh = async (script, cwd = space.root, more = {}) => {
    const env = { ...withGradlineOnPath(), OUT: out.root, ...more };
    const { status, stdout, stderr } = await run('bash', ['-ec', script.replaceAll(' && ', '\n')], { cwd, env });
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  };
  const keep = (from, to, ...names) => {
    for (const name of names) cpSync(join(from, name), join(out.path(to), name), { recursive: true });
  };
  await sh(work);
  await sh('gradline export "$OUT/export.jsonl" && gradline backup "$OUT/backup.db"');
  const { stateDir, treeDir } = space.place;
  keep(space.root, 'workspace', 'gradline.yaml', 'tasks', 'reports', 'memory');
  keep(stateDir, 'state', 'ledger.db', 'sealed', join(treeDir, 'journal.db').slice(stateDir.length + 1));
  keep(space.root, 'hooks', '.claude/settings.json');
  // The hook names the program by its place on this machine, and turns to the PATH where that is not.
  const hook = space.read('.git/hooks/pre-commit');
  out.write(
    'hooks/pre-commit',
    hook.replaceAll(bin, '/opt/gradline/gradline.js').replaceAll(process.execPath, '/opt/node'),
  );

  // A server takes the same ledger into PostgreSQL.
  const [database, served] = [await newDatabase(), { GRADLINE_STATE_DIR: tempFolder() }];
  cpSync(out.path('state'), served.GRADLINE_STATE_DIR, { recursive: true });
  const server = await new Daemon(tempFolder(), ['--database', database], served, 'serve').ready();
  const issued = await sh('gradline token create ci --role worker --as maintainer --json', tempFolder(), served);
  await server.stop();
  out.write('postgres-token.txt', JSON.parse(issued).token);
  out.write('postgres.sql', execFileSync('pg_dump', ['--inserts', '--no-owner', database]));

  // And the workspace shares it through a Git remote, and goes on there.
  const remote = tempFolder();
  await sh(
    `git init -q --bare "$REMOTE" && git remote add origin "$REMOTE" && gradline connect --git --yes --as maintainer
    gradline comment tasks/plan.md Shared && gradline sync && git push -q origin main
    git -C "$REMOTE" bundle create -q "$OUT/remote.bundle" --all`,
    space.root,
    { REMOTE: remote },
  );
  keep(stateDir, 'clone-state', 'ledger.db', 'address.json');

  mkdirSync(fixture);
  cpSync(out.root, fixture, { recursive: true });
  writeFileSync(join(projectRoot, `test/surfaces/${version}.txt`), `${(await surfaceOf(bin)).join('\n')}\n`);
  expect(readFileSync(join(fixture, 'export.jsonl'), 'utf8')).toContain('第三个');
});
