import type { Command } from 'commander';
import { createFileOrDraft } from '../../../schemas/api/subject.ts';
import { type Act, define, parsePairs, repeated, wholeNumber, wrapping } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { safe } from '../kit/terminal.ts';
import { claim } from './claim.ts';
import { type OperationOptions, printChanged, runOperation } from './operation.ts';

/** Options that are not about the call itself are arguments of the operation, as the pairs are. */
async function operate(
  run: Invocation,
  ref: string,
  op: string,
  pairs: string[],
  options: OperationOptions,
): Promise<void> {
  const { token, ifRev, ...args } = options;
  await printChanged(run, await runOperation(run, ref, op, { ...parsePairs(pairs), ...args }, { token, ifRev }));
}

export function addRecordCommands(program: Command, act: Act): void {
  const onRecord = (name: string, summary: string): Command =>
    define(program, name, summary).argument('<ref>', "a record's id or its prefix, its file, or its key");
  const held = (name: string, summary: string): Command =>
    onRecord(name, summary).option('--token <token>', "the claim's token, if this work tree did not take it");
  const ifRev = ['--if-rev <n>', 'only if the record is still at this revision', wholeNumber(1)] as const;

  program.commandsGroup('Change records:');
  define(program, 'new <type> <title> [key=value...]', 'make a record and its file, or a draft')
    .option('--body <text>', "the file's text")
    .action(
      act(async (run, type: string, title: string, pairs: string[], { body }: { body?: string }) => {
        const fields = parsePairs(pairs);
        const made = await createFileOrDraft(run.client, { type, title, fields, body, folder: run.folder });
        if ('id' in made) await printChanged(run, made);
        else await run.print(made, () => `${safe(made.file ?? made.path)} is a draft, and has no record yet.`);
      }),
    );
  onRecord('set', 'change fields other than the state')
    .argument('<key=value...>', 'a list is a,b; an empty value clears the field')
    .option(...ifRev)
    .action(
      act((run, ref: string, pairs: string[], options: OperationOptions) => operate(run, ref, 'set', pairs, options)),
    );
  held('do', "run any of a type's operations")
    .argument('<op>')
    .argument('[key=value...]')
    .option(...ifRev)
    .action(act(operate));
  wrapping(define(program, 'claim', 'take a record, or the next ready one'))
    .usage('[options] [ref] [-- command...]')
    .argument(
      '[ref...]',
      'after `--`, a command: it runs under the claim, which is then completed or failed by its status',
    )
    .option('--wait', 'wait until there is something to take')
    .option('--type <type>', 'the queue to take from')
    .option('--lease <duration>', "such as 30s, or none; by default the type's, and none for a person")
    .option('--takeover', 'get a new token for a claim that is already yours')
    .action(act(claim));
  const plain = (op: string): ReturnType<typeof act<[string, OperationOptions]>> =>
    act((run, ref: string, options: OperationOptions) => operate(run, ref, op, [], options));
  held('heartbeat', 'renew the lease of a claim').action(plain('heartbeat'));
  held('complete', 'finish a claimed record')
    .option('--evidence <proof>', 'a file, commit or record that exists, or a URL; may be repeated', repeated)
    .action(plain('complete'));
  held('fail', 'give up on a claimed record')
    .requiredOption('--reason <text>', 'what went wrong')
    .action(plain('fail'));
  held('release', 'hand a claimed record back').action(plain('release'));
  held('archive', 'retire a record; its file may then be deleted').action(plain('archive'));
}
