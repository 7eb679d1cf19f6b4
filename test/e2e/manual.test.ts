import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { expect, it } from 'vitest';
import { parseConfig } from '../../watcher/place/config.ts';
import { withGradlineOnPath } from '../support/on-path.ts';
import { projectRoot, run } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';

const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(projectRoot, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name.replaceAll('\\', '/')}`),
];
const read = (page) => readFileSync(join(projectRoot, page), 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);

/** A workspace, and a shell in it with `gradline` on the PATH. */
async function newcomer() {
  const [space, env] = [await Space.create(), withGradlineOnPath()];
  const sh = (script, cwd = space.root) => run('bash', ['-ec', `exec 2>&1\n${script}`], { cwd, env });
  const passes = async (script, cwd = undefined) => {
    const { status, stdout } = await sh(script, cwd);
    expect(status, stdout).toBe(0);
    return stdout;
  };
  return { space, sh, passes };
}

/** Runs each `$` line of a transcript, and expects what stands below it, but for ids, times and the user's name. */
async function replay(sh, transcript, cwd = undefined) {
  const anyones = (text) =>
    text
      .replace(/task-\w{8}/g, 'ID')
      .replace(/\d{4}-\d\d-\d\d [\d:]{8}/g, 'TIME')
      .replaceAll('Tester', 'Ann')
      .replace(/ +/g, ' ');
  for (const step of transcript.split(/^\$ /m).slice(1)) {
    const [command, ...shown] = step.split('\n');
    expect(anyones((await sh(command, cwd)).stdout), command).toBe(anyones(shown.join('\n')));
  }
}

it("prints what the README's transcript shows", async () => {
  await replay((await newcomer()).sh, blocks('README.md', 'console')[0]);
});

it('does what the tutorial says, and prints what it shows', async () => {
  const { sh, passes } = await newcomer();
  const space = new Space(join(tempFolder(), 'shed'));
  const deeds = [
    [/^```sh\n(.*?)^```/gms, (script) => passes(script, dirname(space.root))],
    [/^```console\n(.*?)^```/gms, (transcript) => replay(sh, transcript, space.root)],
    [/Save this as `([^`]*)`:\n\n```markdown\n(.*?)^```/gms, (path, text) => space.write(path, text)],
    [/In `([^`]*)`, change `([^`]*)` to `([^`]*)`/g, (path, from, to) => space.edit(path, from, to)],
    [
      /In `([^`]*)`, add the line `([^`]*)` under the status/g,
      (path, line) => space.edit(path, /^status:.*/m, `$&\n${line}`),
    ],
  ].flatMap(([pattern, act]) => [...read('docs/tutorial.md').matchAll(pattern)].map((match) => ({ match, act })));
  for (const { match, act } of deeds.sort((a, b) => a.match.index - b.match.index)) await act(...match.slice(1));
  expect(space.value('tasks/paint-the-shed.md', 'owner')).toBe('bot');
  expect((await space.start()).happenings.at(-1).dashboard).toContain('#sign-in=');
});

it('has three ways in that work as the README gives them', async () => {
  const { passes, sh } = await newcomer();
  const [, notes, agents, team] = blocks('README.md', 'sh');
  const [vault, code, remote] = [1, 2, 3].map(() => new Space(tempFolder()));
  vault.write('.obsidian/app.json', '{}');
  vault.write('Pricing.md', 'We decided to charge by seat. See [[Seats]].\n');
  expect((await sh(notes, vault.root)).stdout).toMatch(/charge by seat.*broken_link/s);

  code.write('src/login.js', '');
  code.git('init');
  code.commitAll();
  expect(await passes(agents, code.root)).toMatch(/\[done\] Fix the login page\s+by bot-1/);

  remote.git('init', '--bare');
  vault.git('remote', 'add', 'origin', remote.root);
  await passes('gradline new task Shared', vault.root);
  await passes(team.replace('--git', '--git --yes'), vault.root);
  expect(await passes('gradline list', remote.clone().root)).toContain('Shared');
});

it('runs the examples of the command line, of jobs and of a new type', async () => {
  const { space, passes } = await newcomer();
  expect(await passes(blocks('docs/cli.md', 'sh').join(''))).toMatch(/io, q1, late.*"status":"running"/s);
  await passes(blocks('docs/jobs.md', 'sh')[0]);
  expect(space.read('reports/importer/STATE.md')).toMatch(/articles \| 1 .*repeats its last item.*: article 17/s);
  space.append('gradline.yaml', blocks('docs/configuration.md', 'yaml')[1].replace('types:\n', ''));
  await passes(
    `${blocks('docs/configuration.md', 'sh')[0]}gradline new article Title; gradline claim articles/title.md`,
  );
  expect(await passes('gradline do articles/title.md publish --as maintainer')).toContain('published');
});

it('runs the examples of the knowledge base', async () => {
  const { space, passes } = await newcomer();
  space.write('bridge.txt', 'The bridge is 300 metres long.\n');
  space.write('compiled/Ledger.md', '## Limits\n\nNone.\n');
  const printed = await passes(blocks('docs/knowledge.md', 'sh').join(''));
  expect(printed).toMatch(/raw\/bridge.md:1: uncompiled.*compiled\/Crossing.md:1-1\nThe crossing is 300 m/s);
});

it('runs the examples of planning, and shows the very lines that the template has', async () => {
  const { space, passes } = await newcomer();
  const printed = await passes(blocks('docs/planning.md', 'sh').join(''));
  expect(printed).toMatch(/\[pending\] Importer 1\/2.*by bot-1; accepted by.*2 records changed/s);
  const lines = blocks('docs/planning.md', 'yml')[0].trimEnd().split('\n');
  expect(
    Object.keys(parseConfig(space.read('gradline.yaml') + blocks('docs/event-hooks.md', 'yml')[0]).rules.on),
  ).toHaveLength(2);
  expect(lines.filter((line) => !space.read('gradline.yaml').includes(`${line}\n`))).toEqual([]);
});

it('runs the examples of proposals, memory, adoption and SQL', async () => {
  const { space, passes } = await newcomer();
  for (const path of ['draft.txt', 'compiled/old.md', 'raw/scratch.md']) space.write(path, 'Text\n');
  await passes('gradline new task Split');
  const [claim, propose, ...verdict] = blocks('docs/proposals.md', 'sh')[0].split(/^(?=gradline)/m);
  const [id] = /proposal-\w+/.exec(await passes(claim + propose));
  await passes(verdict.join('').replaceAll(' ID', ` ${id}`));
  expect([space.value('tasks/split.md', 'status'), space.has('compiled/csv.md')]).toEqual(['done', true]);

  space.write('memory/MEMORY.md', '- The staging server is slow\n- Use npm\n');
  expect(await passes(blocks('docs/memory.md', 'sh')[0])).toContain('1 added, 1 replaced, 1 removed');
  for (const status of ['To Do', 'Done'])
    space.write(
      `backlog/tasks/${status}.md`,
      `---\nid: ${status.length}\nstatus: ${status}\nassignee: []\ndependencies: []\n---\n`,
    );
  expect(await passes(blocks('docs/adopting.md', 'sh')[0])).toContain('Adopted 2 files');
  expect(await passes(blocks('docs/agents.md', 'sh').find((text) => text.includes('gradline query')))).toContain(
    ',bot-1,',
  );
});

it('has a recipe for CI that passes prose and stops a forged status, in a shallow clone of a branch that is behind', async () => {
  const { space, sh } = await newcomer();
  const { id } = await space.task();
  space.git('branch', 'prose');
  await space.api.operateOnFile({ id, op: 'claim' });
  await space.close();
  space.git('switch', 'prose');
  space.append('tasks/a.md', 'More.\n');
  space.commitAll();
  space.git('switch', '-c', 'forged');
  space.edit('tasks/a.md', 'pending', 'done');
  space.commitAll();
  const [recipe] = blocks('docs/ci.md', 'sh');
  expect(blocks('docs/ci.md', 'yml')[0].replace(/^ +/gm, '')).toContain(recipe);
  for (const [branch, status, stdout] of [
    ['prose', 0, /^Nothing is wrong/],
    ['forged', 1, /^tasks\/a\.md:3: direct_edit: .*status was “pending” and is “done”/],
  ]) {
    const clone = space.clone(`file://${space.root}`, '--depth', '1', '--branch', branch);
    clone.git('switch', '--detach');
    expect(await sh(`BASE=main\n${recipe}`, clone.root)).toMatchObject({
      status,
      stdout: expect.stringMatching(stdout),
    });
    expect([clone.has('.git/gradline'), clone.git('status', '--porcelain')]).toEqual([false, '']);
  }
});

it('has settings that are valid, commands that exist, and links that lead somewhere', async () => {
  const { passes } = await newcomer();
  const help = await passes('gradline --help');
  for (const page of pages) {
    // `do:` lines belong in a record's file; all other YAML is settings.
    for (const text of blocks(page, 'yaml').filter((text) => !text.startsWith('do:')))
      expect(() => parseConfig(`version: 1\nid: a\n${text}`), page).not.toThrow();
    for (const [, command] of [read(page), ...blocks(page, 'sh').map((text) => text.replace(/^/gm, '`'))]
      .join('\n')
      .matchAll(/`gradline ([a-z]+)/g))
      expect(help, `${page}: ${command}`).toMatch(new RegExp(`^  ${command}\\b`, 'm'));
    for (const [link, file, anchor] of read(page)
      .replace(/`.*?`/g, '')
      .matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      expect(existsSync(join(projectRoot, target)), `${page}: ${link}`).toBe(true);
      if (anchor)
        expect(
          read(target)
            .match(/(?<=^#+ ).*/gm)
            .map((text) => new Slugger().slug(text)),
          `${page}: ${link}`,
        ).toContain(anchor);
    }
  }
  for (const page of pages.slice(1)) expect(read('README.md')).toContain(`](${page})`);
});
