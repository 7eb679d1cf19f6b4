// What agents and their commands ask of gradline. Each asks again under the same key when the process dies.
import assert from 'node:assert/strict';
import { Problem } from '../../schemas/model/problem.ts';
import { actionsIn } from '../../schemas/model/remedy.ts';
import { field, piecesIn } from './texts.ts';

const maintainer = { actor: 'lee', role: 'maintainer' };

export function agentsAt(machine, sim) {
  const { books } = sim;
  const { disk } = machine;
  const claims = [];
  const proposals = [];
  let run = null;

  /** The answer, a refusal, or undefined if the caller never learns what became of it. */
  async function ask(name, input, as = {}) {
    const context = {
      caller: { actor: 'bot', role: 'worker', via: 'http', ...as },
      idempotencyKey: `key ${sim.next()}`,
    };
    for (let tries = sim.pick([1, 3, 3, 3]); tries > 0; tries--) {
      const answer = await sim.attempt(machine, name, () => machine.call(name, input, context));
      sim.log.push(`  ${name} ${JSON.stringify(input)}: ${answer?.message ?? (answer ? 'done' : 'no answer')}`);
      if (answer && !(answer instanceof Problem && !answer.isRefusal)) return answer;
    }
    return undefined;
  }
  const isDone = (answer) => answer !== undefined && !(answer instanceof Problem);
  const someNote = () =>
    sim.pick(
      disk.paths().filter((path) => /^(raw|compiled)\/n\d+\.md$/.test(path) && !books.isSecret(disk.text(path))),
    );
  const someTask = async () => sim.pick((await books.ledgerOf(machine).listRecords({ type: 'task' })).items);

  async function operate(id, op, { args, token, fence, as }) {
    const answer = await ask(id ? 'operateOnFile' : 'claimNextFile', id ? { id, op, args, token } : args, as);
    if (answer === undefined) books.doubtful.push({ id, op });
    if (op === 'archive' && id) books.archived.add(id);
    if (!isDone(answer)) return answer;
    books.acknowledged.push({ id: answer.id, rev: answer.rev, op, fence });
    if (answer.claim?.token) claims.push({ id: answer.id, token: answer.claim.token, fence: answer.claim.fence });
    return answer;
  }

  /** A call that writes one new piece of text. */
  async function add(name, inputOf) {
    const piece = `Added ${sim.next()}`;
    const answer = await ask(name, inputOf(piece));
    if (isDone(answer) && !answer.file_pending) books.promise(machine, piece);
    else if (isDone(answer)) books.owed.add(piece);
    else if (answer) books.refused.add(piece);
    return answer;
  }

  return {
    async operate() {
      const [op, args] = sim.pick([
        ['claim', { lease: 'none' }],
        ['claim', { lease: '2s' }],
        ['complete'],
        ['release'],
        ['set', { priority: sim.pick(['high', 'low', 'normal']) }],
        ['archive'],
      ]);
      const task = await someTask();
      if (task) await operate(task.id, op, { args });
    },
    claimNext: () => operate(undefined, 'claim', { args: { type: 'task', lease: '2s' } }),
    /** With the token of any claim that it has had, which may have lapsed and been taken by its namesake. */
    async finish() {
      const { id, token, fence } = sim.pick(claims) ?? {};
      if (id) await operate(id, sim.pick(['complete', 'release']), { token, fence });
    },
    /** It stalls until its lease has lapsed, and its namesake takes the task. Then it comes back. */
    async overstay() {
      const { id, claim } = (await operate(undefined, 'claim', { args: { type: 'task', lease: '2s' } })) ?? {};
      if (!claim) return;
      sim.clock.ms += claim.lease_ms + 1000;
      await operate(id, 'claim', {});
      await operate(id, 'complete', claim);
    },
    async makeRecord() {
      const title = `T${sim.next()}`;
      const answer = await add('createFile', (body) => ({ type: 'task', title, body }));
      if (isDone(answer)) books.made.set(title, answer.id);
    },
    remember: () => add('applyMemory', (text) => ({ ops: [{ op: 'add', text }] })),
    async move() {
      const from = someNote();
      if (from) await ask('move', { from, to: `${sim.pick(['raw', 'compiled', 'compiled/new'])}/n${sim.next()}.md` });
    },

    async job() {
      const name = 'digest';
      const op = run ? sim.pick(['step', 'lesson', 'once', 'once', 'finish']) : 'start';
      const token = run?.claim.token;
      if (op === 'lesson') return add('operateOnJob', (text) => ({ name, op, args: { text } }));
      if (op === 'once') {
        const key = `letter ${sim.pick([1, 2])}`;
        const reserved = await ask('reserveKey', { name, key, token, lease: '10s' });
        if (!reserved?.claim?.token) return undefined;
        assert(!books.effects.has(key), `the side effect ${key} ran twice`);
        books.effects.add(key);
        return ask('settleKey', { name, key, token: reserved.claim.token });
      }
      const args = { start: { takeover: true }, step: { counters: { letters: 1 } }, finish: { unresolved: 'none' } }[
        op
      ];
      const answer = await ask('operateOnJob', { name, op, args, token });
      if (op === 'step' && !(answer instanceof Problem)) books.steps[answer ? 'acknowledged' : 'doubtful']++;
      if (op !== 'step' || answer instanceof Problem) run = answer?.claim?.token ? answer : null;
      return undefined;
    },

    async proposal() {
      const staged = proposals.pop();
      if (staged) {
        const answer = await ask('acceptProposal', { id: staged.id }, maintainer);
        for (const piece of isDone(answer) ? staged.pieces : []) books.promise(machine, piece);
        return;
      }
      const [note, task, n] = [someNote(), await someTask(), sim.next()];
      const [old] = piecesIn(note && disk.text(note));
      const pieces = [`Added ${n}`, ...(old ? [`Added ${sim.next()}`] : [])];
      const changes = [
        { op: 'write', path: `${sim.pick(['compiled', 'compiled/more'])}/n${n}.md`, text: `${pieces[0]}.\n` },
      ];
      if (old) changes.push({ op: 'edit', path: note, old: `${old}.`, text: `${pieces[1]}.\n${old}.` });
      if (old && sim.random() < 0.3) changes.push({ op: 'move', path: note, to: `compiled/n${sim.next()}.md` });
      const ops = task ? [{ id: task.id, op: 'set', args: { priority: 'urgent' } }] : [];
      if (task) books.doubtful.push({ id: task.id, op: 'set' });
      books.proposed.set(`P${n}`, pieces);
      const answer = await ask('propose', { goal: `P${n}`, rationale: 'Because.', changes, ops, check: false });
      if (!isDone(answer)) return;
      proposals.push({ id: answer.id, pieces });
      books.staged.set(answer.id, machine);
    },

    sync: () => ask('sync', {}),
    /** Does what a notice says as soon as it is there. */
    async followHint() {
      sim.peopleAt(machine)[sim.pick(['forgeLegal', 'editDue', 'forge', 'remove'])]();
      const known = new Set(machine.workspace.notices().map(({ message }) => message));
      const notice = sim.pick(
        (await ask('sync', {}))?.notices?.filter(({ message, remedy }) => remedy && !known.has(message)) ?? [],
      );
      const [action] = actionsIn(notice?.remedy.parts ?? []).filter(({ op }) => op);
      if (!action || action.needs) return;
      const { rev } = await books.ledgerOf(machine).getRecord({ id: action.id });
      const isCurrent = field(disk.text(notice.path) ?? '', 'ledger_rev') === String(rev) && !sim.remote;
      const answer = await operate(action.id, action.op, {
        // As the command line does for a person.
        args: action.op === 'claim' ? { lease: 'none' } : action.args,
        as: action.role ? maintainer : { actor: 'kim' },
      });
      const isUntouched = (await books.ledgerOf(machine).getRecord({ id: action.id })).rev === rev;
      const isRefused = answer instanceof Problem && answer.code !== 'needs_approval';
      assert(
        !(isRefused && isCurrent && isUntouched),
        `9: a hint cannot be followed: ${notice.message} ${answer?.message}`,
      );
      sim.count('hints followed', isDone(answer));
    },
  };
}
