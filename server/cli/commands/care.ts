import { type Command, Option } from 'commander';
import { command, inShell, say } from '../../../schemas/model/remedy.ts';
import { countOf } from '../../../schemas/model/text.ts';
import { findRunning } from '../../runtime/running.ts';
import { type Act, define, lazily } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { paint, safe } from '../kit/terminal.ts';

async function verify(run: Invocation): Promise<void> {
  // So that a long replay does not hold up the watcher's ledger.
  run.isInProcess = true;
  const result = await run.reader.verify({});
  const { ok, events, records, hash, problems } = result;
  const evidence = ok && run.home.place ? (await run.reader.checkReceipts({})).items : [];
  if (!ok || evidence.length > 0) run.exitStatus = 1;
  const sound = [
    `The chain holds over ${countOf(events, 'event')}, and replaying them gives ${countOf(records, 'record')} as stored.`,
    `Last hash: ${hash}`,
    ...evidence.map(
      ({ job, ref, change }) =>
        `${ref}, evidence in the last receipt of ${job}, ${change === 'gone' ? 'is gone' : 'has changed'}.`,
    ),
  ];
  const unsound = say`${[...problems, 'The ledger was changed behind its back.'].join('\n')} ${command('doctor')} lists the backups.`;
  await run.print({ ...result, evidence }, () => run.words(ok ? sound.join('\n') : unsound));
}

async function doctor(run: Invocation): Promise<void> {
  const { diagnose } = await import('../../admin/doctor.ts');
  run.isInProcess = true;
  const found = await diagnose(run.place, run.reader, (await findRunning(run.place))?.silence);
  if (found.some(({ level }) => level === 'problem')) run.exitStatus = 1;
  const colours = { ok: 'green', advice: 'yellow', problem: 'red' } as const;
  const lines = found.map(({ check, level, message, remedy }) => {
    const head = `${paint(colours[level], level.padEnd(8))} ${check.padEnd(8)} ${safe(message)}`;
    return remedy ? `${head}\n${' '.repeat(18)}${run.words(remedy)}` : head;
  });
  const items = found.map((finding) => ({ ...finding, remedy: finding.remedy && inShell(finding.remedy) }));
  await run.print({ items, next: null }, () => lines.join('\n'));
}

export function addCareCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./copies.ts'));
  program.commandsGroup('Look after the ledger:');
  define(program, 'backup <file>', 'copy the ledger to one file, while it is in use').action(to('backup'));
  define(program, 'export', 'write the whole ledger as JSON Lines, or its records for beads')
    .addOption(new Option('--format <name>', 'beads writes an issues.jsonl').choices(['ledger', 'beads']))
    .argument('[file]', 'by default, standard output')
    .action(to('exportLedger'));
  define(
    program,
    'restore <file>',
    'replace the ledger with a backup or an export, keeping the old one (maintainer)',
  ).action(to('restoreLedger'));
  define(program, 'verify', 'check the hash chain, and that the events give the records').action(act(verify));
  define(program, 'doctor', 'look for trouble on this machine, and say how to fix it').action(act(doctor));
}
