// For each code of a problem: a call that meets it, and how its hint is followed. Unless told otherwise, the call then works.
import { chmodSync, renameSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { needsPosix } from '../../support/posix.ts';
import { taskText } from '../../support/space.ts';
import { addLine, paste, path, quotedIn, sharedWorkspace, workspace } from './following.ts';

/** A call through the command line. `ID` stands for the task's id. */
const cli =
  (...words) =>
  async ({ space, id }) =>
    (await space.cli('--json', ...words.map((word) => (word === 'ID' ? id : word)))).json;
const doing =
  (...words) =>
  async (scene) =>
    expect(await cli(...words)(scene)).not.toHaveProperty('hint');
/** The hint is to make another call in place of the first. */
const instead = (sentence, ...words) => ({ follow: [[sentence, doing(...words)]], after() {} });
const hasStatus =
  (status) =>
  async ({ space, id }) =>
    expect((await space.api.getRecord({ id })).status).toBe(status);
const operating =
  (...ops) =>
  async ({ space, id }) => {
    for (const op of ops) await space.operate(id, op, op === 'fail' ? { reason: 'No.' } : {});
  };
const job =
  (op, args = {}) =>
  ({ space }) =>
    space.as({ actor: 'Tester' }).operateOnJob({ name: 'nightly', op, args });
const starting = (args = {}) => job('start', { lease: 'none', ...args });
const applying =
  (...ops) =>
  ({ space }) =>
    space.api.applyMemory({ ops });

const request =
  (body, headers = {}) =>
  async ({ space, daemon }) => {
    const token = space.read(`${space.place.stateDir.slice(space.root.length)}/worker.token`).trim();
    const all = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      'gradline-actor': 'bot',
      ...headers,
    };
    return (
      await fetch(`${daemon.url}/v1/workspace/records`, {
        method: 'POST',
        headers: all,
        body: JSON.stringify({ type: 'task', title: 'New', ...body }),
      })
    ).json();
  };
const watched = async () => {
  const scene = await workspace();
  return { ...scene, daemon: await scene.space.start() };
};
const sending = (sentence) => ({
  scene: watched,
  follow: [[sentence, async (scene) => expect(await request({})(scene)).toHaveProperty('id')]],
  after() {},
});

async function proposing(scene, changes) {
  scene.proposal = (await scene.space.api.propose({ goal: 'Mend it', rationale: 'It is due', changes })).id;
}
const accepting = ({ space, proposal }) => space.maintainer.acceptProposal({ id: proposal });

export const problemCases = {
  bad_request: { call: cli('claim', '--nonsense'), follow: [/--help/], after: doing('claim') },
  unauthorized: { call: request({}, { authorization: '' }), ...sending(/Authorization: Bearer TOKEN.*worker.token/) },
  unsupported_media_type: { call: request({}, { 'content-type': 'text/plain' }), ...sending(/application\/json/) },
  too_large: { call: request({ body: 'x'.repeat(2 ** 21) }), ...sending(/less|smaller|[Ss]plit/) },
  forbidden: [
    { call: cli('rules', 'apply'), ...instead(/--as maintainer/, 'rules', 'apply', '--as', 'maintainer') },
    { when: 'the type is built in', call: cli('new', 'job', 'Nightly'), follow: [/--help/], after() {} },
  ],
  needs_approval: { call: cli('do', 'ID', 'cancel'), follow: [/approve/], after: hasStatus('cancelled') },
  not_found: { call: cli('show', 'task-zzzzzzzz'), follow: [/list/], after: doing('show', 'ID') },
  ambiguous_ref: {
    raise: ({ space }) => space.write('tasks/b.md', space.read(path)),
    call: cli('show', 'tasks/b.md'),
    ...instead(/Name the original/, 'show', path),
  },
  already_exists: {
    call: cli('mv', 'raw/kept.md', path),
    ...instead(/another/, 'mv', 'raw/kept.md', 'raw/moved.md'),
  },
  nothing_ready: { raise: operating('claim'), call: cli('claim'), follow: [/list/], after() {} },
  blocked: {
    raise: ({ space }) => space.task('tasks/b.md', 'depends_on: ["[[a]]"]\n'),
    call: cli('claim', 'tasks/b.md'),
    follow: [/claim/, [/Finish task-\w+ first/, doing('complete', 'ID')]],
  },
  illegal_transition: [
    { call: cli('complete', 'ID'), follow: [/claim/] },
    { when: 'it is there already', call: cli('do', 'ID', 'reopen'), follow: [/list/], after: hasStatus('pending') },
    {
      when: 'another operation leads there',
      raise: operating('claim', 'fail'),
      call: cli('do', 'ID', 'reopen'),
      follow: [/retry/],
      after: hasStatus('pending'),
    },
    {
      when: 'someone else holds it',
      raise: operating('claim'),
      call: cli('do', 'ID', 'retry'),
      follow: [/release .* --as maintainer/],
      after: hasStatus('pending'),
    },
  ],
  not_holder: [
    { raise: operating('claim'), call: cli('complete', 'ID'), follow: [/release/], after: hasStatus('pending') },
    {
      when: 'the token is lost',
      raise: ({ space, id }) => space.as({ actor: 'Tester' }).operate({ id, op: 'claim', args: { lease: '1h' } }),
      call: cli('complete', 'ID'),
      follow: [/--takeover/],
    },
    {
      when: 'it is finished',
      raise: operating('claim', 'complete'),
      call: cli('heartbeat', 'ID'),
      follow: [/log/],
      after: hasStatus('done'),
    },
  ],
  stale_revision: {
    raise: doing('set', 'ID', 'priority=low'),
    call: cli('set', 'ID', 'priority=high', '--if-rev', '1'),
    ...instead(/ask again/, 'set', 'ID', 'priority=high', '--if-rev', '2'),
  },
  unknown_operation: { call: cli('do', 'ID', 'clam'), ...instead(/Use claim/, 'do', 'ID', 'claim') },
  invalid_value: {
    call: cli('new', 'task', 'Idea', 'status=done'),
    follow: [
      [/draft keeps it a draft/, doing('new', 'task', 'Idea', 'status=draft', 'priority=low', 'depends_on=tasks/a.md')],
    ],
    async after({ space }) {
      expect(space.read('tasks/idea.md')).toMatch(
        /^---\ntitle: Idea\nstatus: draft\ndepends_on: \["\[\[a\]\]"\]\npriority: low\n/,
      );
      expect([(await space.sync()).notices, (await space.records()).length]).toEqual([[], 1]);
    },
  },
  idempotency_mismatch: {
    raise: ({ space, id }) => space.api.operate({ id, op: 'claim' }, { idempotencyKey: 'one' }),
    call: (scene) =>
      scene.space.api.operate(
        { id: scene.id, op: 'set', args: { priority: 'low' } },
        { idempotencyKey: scene.space.key ?? 'one' },
      ),
    follow: [[/Use a new key/, ({ space }) => Object.assign(space, { key: 'two' })]],
  },
  query_timeout: {
    call: cli('query', 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n'),
    ...instead(
      /LIMIT/,
      'query',
      'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n LIMIT 9) SELECT count(*) FROM n',
    ),
  },

  invalid_config: {
    raise: ({ space }) => space.edit('gradline.yaml', 'lease: 30m', 'lease: soon'),
    call: cli('rules', 'diff'),
    follow: [[/Correct that line/, ({ space }) => space.edit('gradline.yaml', 'lease: soon', 'lease: 30m')]],
  },
  rules_conflict: {
    async raise(scene) {
      await doing('set', 'ID', 'priority=low')(scene);
      scene.space.edit('gradline.yaml', 'normal, low]', 'normal, later]');
    },
    call: cli('rules', 'apply', '--as', 'maintainer'),
    follow: [
      [
        /map a value/,
        ({ space, words }) => paste(space, quotedIn(words, /--map/).replace('KEY:OLD=NEW', 'priority:low=later')),
      ],
    ],
    after: doing('rules', 'apply', '--map', 'priority:low=later', '--as', 'maintainer'),
  },
  over_budget: {
    scene: () => workspace({ config: (text) => `${text}memory: { budget: 40 }\n` }),
    raise: applying({ op: 'add', text: 'Tests run with npm test' }),
    call: applying({ op: 'add', text: 'Lint runs with npm run lint' }),
    follow: [
      [/merge entries with replace/, applying({ op: 'replace', old: 'npm test', text: 'npm test, npm run lint' })],
    ],
    after() {},
  },
  unreadable: {
    raise: ({ space }) => space.write('page.txt', Buffer.from([0xb2, 0xe2, 0xca, 0xd4])),
    call: cli('ingest', 'page.txt'),
    ...instead(/--charset gbk/, 'ingest', 'page.txt', '--charset', 'gbk'),
  },
  unwritable: {
    async raise(scene) {
      await applying({ op: 'add', text: 'One' })(scene);
      chmodSync(scene.space.path('memory/MEMORY.md'), 0o444);
    },
    call: applying({ op: 'add', text: 'Two' }),
    follow: [[/Make it writable/, ({ space }) => chmodSync(space.path('memory/MEMORY.md'), 0o644)]],
  },

  job_running: {
    raise: starting({ lease: '1h' }),
    call: cli('job', 'start', 'nightly'),
    follow: [/--takeover/],
    after: doing('job', 'step', 'nightly'),
  },
  job_stopped: {
    async raise(scene) {
      await starting()(scene);
      await job('finish', { status: 'done', unresolved: 'none' })(scene);
      await job('stop', { reason: 'Wait.' })(scene);
    },
    call: cli('job', 'start', 'nightly'),
    follow: [/resume/],
  },
  needs_checkpoint: {
    async raise(scene) {
      await starting({ checkpoint_every: 1 })(scene);
      await job('step')(scene);
    },
    call: cli('job', 'step', 'nightly'),
    follow: [/checkpoint/],
  },
  goal_not_met: {
    raise: starting({ until: 'sent>=1' }),
    call: cli('job', 'finish', 'nightly', '--status', 'done', '--unresolved', 'none'),
    ...instead(/status partial/, 'job', 'finish', 'nightly', '--status', 'partial', '--unresolved', 'none'),
  },
  in_doubt: {
    raise({ space }) {
      needsPosix();
      return space.cli('job', 'once', 'nightly', 'mail', '--', 'sh', '-c', 'kill -9 $$');
    },
    call: cli('job', 'once', 'nightly', 'mail', '--', 'true'),
    follow: [/settle/],
  },

  conflict: {
    async raise(scene) {
      scene.space.write('raw/two.md', 'One.\n');
      await proposing(scene, [{ op: 'edit', path: 'raw/two.md', old: 'One', text: 'Theirs' }]);
      scene.space.write('raw/two.md', 'Ours.\n');
    },
    call: accepting,
    follow: [
      [
        /stage that again/,
        ({ space, words }) => {
          space.write('.git/again.md', 'Ours and theirs.\n');
          const line = quotedIn(words, /amend/).replaceAll('PATH', 'raw/two.md').replace('FILE', '.git/again.md');
          return paste(space, `${line} --actor bot`);
        },
      ],
    ],
  },
  checks_failed: {
    raise: (scene) => proposing(scene, [{ op: 'write', path: 'tasks/b.md', text: taskText('runing') }]),
    call: accepting,
    follow: [/proposal show/],
    after: ({ space }) => expect(space.has('tasks/b.md')).toBe(false),
  },

  no_workspace: {
    raise: ({ space }) => space.git('rm', '--quiet', 'gradline.yaml'),
    call: cli('status'),
    follow: [/recover/],
  },
  no_ledger: {
    async raise({ space }) {
      await space.assembly.backUp(0);
      await space.close();
      space.remove('.git/gradline');
    },
    call: cli('list'),
    follow: [
      [
        /backups found: ([^\s,)]+)/,
        ({ space, words }, [, file]) => paste(space, quotedIn(words, /restore/).replace('FILE', file)),
      ],
    ],
  },
  corrupt_ledger: {
    async raise({ space }) {
      await space.assembly.backUp(0);
      await space.close();
      writeFileSync(space.place.ledgerPath, 'Damaged. '.repeat(1000));
    },
    call: cli('list'),
    follow: [
      [
        /doctor` lists the backups/,
        async ({ space, words }) => {
          const [file] = /\S+backups\S+\.db/.exec((await space.cli('doctor')).stdout);
          await paste(space, quotedIn(words, /restore/).replace('FILE', file));
        },
      ],
    ],
  },
  ledger_rewound: {
    scene: sharedWorkspace,
    raise: ({ team }) => team.git('update-ref', '-d', team.ref),
    call: cli('claim'),
    follow: [[/--repair/, ({ space, words }) => paste(space, `${quotedIn(words, /--repair/)} --yes`)]],
  },
  git_failed: {
    scene: sharedWorkspace,
    raise: ({ team }) => team.git('config', 'receive.hideRefs', 'refs/gradline'),
    call: cli('claim'),
    follow: [[/right to push/, ({ team }) => team.git('config', '--unset', 'receive.hideRefs')]],
  },
  unavailable: {
    scene: sharedWorkspace,
    raise: ({ team }) => renameSync(team.remote, `${team.remote}.away`),
    call: cli('claim', 'ID'),
    follow: [
      [/to the frontmatter of tasks\/a.md/, ({ space, words }) => addLine(space, quotedIn(words, /^do: /))],
      [/once the ledger is back/, ({ team }) => renameSync(`${team.remote}.away`, team.remote)],
    ],
    after: (scene) => scene.space.sync().then(() => hasStatus('running')(scene)),
  },
};
