import { type Command, Option } from 'commander';
import { createFileOrDraft } from '../../../schemas/api/subject.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { countOf } from '../../../schemas/model/text.ts';
import {
  type Act,
  attempting,
  define,
  lazily,
  parsePairs,
  parseWhere,
  repeated,
  whereOption,
  wholeNumber,
  wrapping,
} from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { recordLine } from '../kit/present.ts';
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

async function set(
  run: Invocation,
  words: string[],
  { where, type, ifRev }: { where?: string[]; type?: string; ifRev?: number },
): Promise<void> {
  const conditions = parseWhere(where);
  if (conditions) {
    if (ifRev !== undefined)
      throw new Problem('bad_request', '--if-rev is for one record, and --where for many.', command('set', '--help'));
    const page = await run.client.setWhereInFiles({
      type,
      where: conditions,
      args: parsePairs(words),
      folder: run.folder,
    });
    return run.print(page, () =>
      [...page.items.map(recordLine), `${countOf(page.items.length, 'record')} changed.`].join('\n'),
    );
  }
  const [ref = '', ...pairs] = words;
  if (pairs.length === 0)
    throw new Problem('bad_request', "Missing required argument 'key=value'", command('set', '--help'));
  if (type !== undefined) run.noteIgnored('--type', 'when the record is named');
  return operate(run, ref, 'set', pairs, { ifRev });
}

export function addRecordCommands(program: Command, act: Act): void {
  const onRecord = (name: string, summary: string): Command =>
    define(program, name, summary).argument('<ref>', "a record's id or its prefix, its file, or its key");
  const held = (name: string, summary: string): Command =>
    onRecord(name, summary).option('--token <token>', "the claim's token, if this work tree did not take it");
  const ifRev = ['--if-rev <n>', 'only if the record is still at this revision', wholeNumber(1)] as const;
  const evidence = [
    '--evidence <proof>',
    'a file, commit or record that exists, or a URL; may be repeated',
    repeated,
  ] as const;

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
  define(program, 'plan [path...]', 'make records that name each other, all or none: of drafts, or folders of them')
    .option('--from <file>', 'a JSON list of {type, title, fields, body}, whose files are made; - is standard input')
    .action(lazily(act, () => import('./plans.ts'))('plan'));
  define(program, 'set', 'change fields other than the state, of one record or of all that match')
    .usage('[options] <ref | --where key=value> <key=value...>')
    .argument('<key=value...>', 'a list is a,b; an empty value clears the field; += and -= change a list or a number')
    .option(...ifRev)
    .option(...whereOption)
    .option('--type <type>', 'with --where: only records of this type')
    .action(act(set));
  onRecord('comment', 'leave a remark for whoever takes a record up; no file changes')
    .argument('<text>', '- is standard input')
    .action(lazily(act, () => import('./plans.ts'))('comment'));
  held('undo', "reverse a record's last change, with the rights that the reverse needs")
    .option(...ifRev)
    .action(lazily(act, () => import('./plans.ts'))('undo'));
  held('do', "run any of a type's operations")
    .argument('<op>')
    .argument('[key=value...]')
    .option('--reason <text>', 'the same as reason=TEXT')
    .option(...evidence)
    .option(...ifRev)
    .action(act(operate));
  wrapping(attempting(define(program, 'claim', 'take a record, or the next ready one')))
    .usage('[options] [ref] [-- command...]')
    .argument(
      '[ref...]',
      'after `--`, a command: it runs under the claim, which is then completed or failed by its status',
    )
    .option('--wait', 'wait until there is something to take')
    .addOption(new Option('--for-work').hideHelp())
    .addOption(new Option('--except <id>').argParser(repeated).hideHelp())
    .option('--takeover', 'get a new token for a claim that is already yours')
    .action(act(claim));
  const plain = (op: string): ReturnType<typeof act<[string, OperationOptions]>> =>
    act((run, ref: string, options: OperationOptions) => operate(run, ref, op, [], options));
  held('heartbeat', 'renew the lease of a claim').action(plain('heartbeat'));
  held('complete', 'finish a claimed record')
    .option(...evidence)
    .action(plain('complete'));
  held('fail', 'give up on a claimed record')
    .requiredOption('--reason <text>', 'what went wrong')
    .action(plain('fail'));
  held('release', 'hand a claimed record back').action(plain('release'));
  held('archive', 'retire a record, until `do REF unarchive`; its file may then be deleted').action(plain('archive'));
}
