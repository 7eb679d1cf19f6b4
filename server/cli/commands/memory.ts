import type { Command } from 'commander';
import { type Act, lazily, wholeNumber } from '../kit/define.ts';
import { paged } from '../kit/pages.ts';

export function addMemoryCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./memory-handlers.ts'));
  program
    .command('memory')
    .description('change memory/MEMORY.md, checked and all at once')
    .command('apply')
    .description('apply a JSON list of {op: add|replace|remove, old, text}')
    .argument('[file]', 'by default, standard input', '-')
    .option('--dry-run', 'only check it')
    .action(to('apply'));
  const group = program.command('transcript').description('search past conversations');
  group
    .command('add')
    .description('index what is new in JSON Lines files, or folders of them')
    .argument('<path...>')
    .action(to('add'));
  paged(group.command('search').description('find conversations').argument('<text...>')).action(to('search'));
  group
    .command('scroll')
    .description('show the messages around one')
    .argument('<conversation>')
    .argument('<n>', "the message's number", wholeNumber(1))
    .option('--around <n>', 'this many on each side', wholeNumber(0, 100), 3)
    .action(to('scroll'));
  paged(group.command('read').description('page through a conversation').argument('<conversation>')).action(to('read'));
}
