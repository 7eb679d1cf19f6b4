import { type Command, Option } from 'commander';
import * as z from 'zod';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { jobSchema } from '../../../schemas/builtin/job/state.ts';
import { type Act, define, lazily, repeated, wholeNumber, wrapping } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { printFindings } from '../kit/present.ts';
import { table } from '../kit/terminal.ts';
import { countersIn, type JobOptions, operateOnJob, startArgs } from './job-operation.ts';
import { printJob } from './job-present.ts';

async function list(run: Invocation, options: PageOptions): Promise<void> {
  const page = await fetchPage(options, (input) => run.reader.listJobs(input));
  const rows = page.items.map((job) => [
    job.name,
    job.status,
    job.last_run ?? '',
    String(job.keys_done),
    String(job.in_doubt.length),
    job.reason ?? job.owner ?? '',
  ]);
  await printPage(run, page, 'No job has been started.', () =>
    table(['NAME', 'STATUS', 'LAST RUN', 'KEYS', 'IN DOUBT', 'NOTE'], rows),
  );
}

async function validate(run: Invocation, name: string): Promise<void> {
  await printFindings(run, await run.reader.validateJob({ name }));
}

async function operate(
  run: Invocation,
  name: string,
  op: InputOf<'operateOnJob'>['op'],
  { token, ...args }: Record<string, unknown>,
): Promise<void> {
  const job = await operateOnJob(run, name, op, args, typeof token === 'string' ? token : undefined);
  await printJob(run, job, { isBrief: op !== 'start' });
}

async function printSchema(run: Invocation): Promise<void> {
  const json = z.toJSONSchema(jobSchema);
  await run.print(json, () => JSON.stringify(json, null, 2));
}

export function addJobCommands(program: Command, act: Act): void {
  program.commandsGroup('Work with agents:');
  const job = define(program, 'job', 'run work that must survive its runs, with its state in reports/NAME/STATE.md');
  const named = (name: string, summary: string): Command => define(job, `${name} <name>`, summary);
  const held = (name: string, summary: string): Command =>
    named(name, summary).option('--token <token>', "the run's token, if this work tree did not start it");

  /** For commands whose options are their operation's arguments, after any counters. */
  const counting = (op: 'step' | 'finish' | 'fail'): ReturnType<typeof act<[string, string[], JobOptions]>> =>
    act((run, name: string, pairs: string[], { decision, ...rest }: JobOptions) =>
      operate(run, name, op, { ...rest, decisions: decision, counters: countersIn(pairs) }),
    );
  const starting = (command: Command): Command =>
    command
      .option('--takeover', 'go on with a run of your own that has died, without waiting for its lease')
      .option('--lease <duration>', 'how long the run may be silent before it counts as dead')
      .option('--batch <text>', 'what it is working on')
      .option('--checkpoint-every <n>', 'steps after which a checkpoint is due (default: 100)', wholeNumber(1))
      .option('--max-steps <n>', 'pause after this many steps', wholeNumber(1))
      .option('--max-time <duration>', 'pause after this long')
      .option('--max-tokens <n>', 'pause after this many tokens', Number)
      .option('--max-cost <n>', 'pause after this cost', Number)
      .option(
        '--until <condition>',
        'a counter condition, such as processed>=1000, that must hold before the run is done',
      )
      .option('--goal-check <command>', 'a command that must succeed before the run is done');
  const receipting = (command: Command): Command =>
    command
      .option('--evidence <proof>', 'a file, commit or record that exists, or a URL; may be repeated', repeated)
      .option('--unresolved <risk>', 'what is not solved or not verified, or none; may be repeated', repeated);
  const ending = (command: Command): Command =>
    receipting(command.argument('[counter=n...]', 'final figures'))
      .option('--decision <text>', 'a choice that changed the direction; may be repeated', repeated)
      .option('--scope <text>', 'what else the run cost or touched');

  starting(named('start', 'begin or resume a run, and show where the last one left off')).action(
    act((run, name: string, options: JobOptions) => operate(run, name, 'start', startArgs(run, options))),
  );
  held('step', 'count a step, and add to counters')
    .argument('[counter=n...]')
    .option('--batch <text>', 'what it is working on')
    .option('--tokens <n>', 'tokens that the step used', Number)
    .option('--cost <n>', 'what the step cost', Number)
    .action(counting('step'));
  held('checkpoint', 'keep the least that is needed to resume')
    .option('--goal <text>', 'what the run is for')
    .option('--done <text>', 'may be repeated', repeated)
    .option('--remaining <text>', 'may be repeated', repeated)
    .option('--artefact <path>', 'may be repeated', repeated)
    .action(
      act((run, name: string, { artefact, ...rest }: JobOptions) =>
        operate(run, name, 'checkpoint', { ...rest, artefacts: artefact }),
      ),
    );
  named('lesson', 'add to Lessons Learned')
    .argument('<text>')
    .action(act((run, name: string, text: string) => operate(run, name, 'lesson', { text })));
  ending(held('finish', 'end the run with its receipt'))
    .addOption(new Option('--status <status>', "the receipt's").choices(['done', 'partial']))
    .action(counting('finish'));
  ending(held('fail', 'end the run as failed'))
    .requiredOption('--reason <text>', 'what went wrong')
    .action(counting('fail'));
  named('stop', 'pause the job at its next step or checkpoint').action(
    act((run, name: string) => operate(run, name, 'stop', {})),
  );
  named('resume', 'let a paused job start again').action(act((run, name: string) => operate(run, name, 'resume', {})));
  wrapping(receipting(starting(named('run', 'run a command as one run: start, heartbeats, then finish or fail'))))
    .usage('[options] <name> -- <command...>')
    .argument('[command...]')
    .action(lazily(act, () => import('./job-run.ts'))('runJob'));
  wrapping(named('once', 'run a side effect unless its key is done'))
    .usage('[options] <name> <key> [counter=n...] -- <command...>')
    .argument('<key>')
    .argument('[rest...]', 'counters to add when it is done, then the command')
    .option('--lease <duration>', 'how soon a crash puts the key in doubt (default: 10s)')
    .action(lazily(act, () => import('./job-keys.ts'))('once'));
  named('settle', 'say that a side effect in doubt did happen')
    .argument('<key>')
    .option('--retry', 'it did not, and may run again')
    .action(lazily(act, () => import('./job-keys.ts'))('settle'));
  named('configure', 'change what the file shows')
    .option('--keys <n>', 'how many of the latest keys, or all', (text) =>
      text === 'all' ? text : wholeNumber(0)(text),
    )
    .addOption(new Option('--language <language>', 'of the next receipts').choices(['en', 'zh']))
    .action(
      act((run, name: string, { keys, language }: JobOptions) =>
        operate(run, name, 'configure', { keys_shown: keys === 'all' ? null : keys, language }),
      ),
    );
  named('show', 'show a job').action(
    act(async (run, name: string) => printJob(run, await run.reader.getJob({ name }))),
  );
  named('validate', "check a job's STATE.md; writes nothing").action(act(validate));
  paged(define(job, 'list', 'list the jobs')).action(act(list));
  define(job, 'schema', "print the JSON Schema of a job's state").action(act(printSchema));
}
