import type { Command } from 'commander';
import { type Act, define, lazily, wholeNumber } from '../kit/define.ts';
import { paged } from '../kit/pages.ts';

export function addMemoryCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./memory-handlers.ts'));
  const memory = define(program, 'memory', 'change memory/MEMORY.md, checked and all at once');
  define(memory, 'apply', 'apply a JSON list of {op: add|replace|remove, old, text}')
    .argument('[file]', 'by default, standard input', '-')
    .option('--dry-run', 'only check it')
    .action(to('apply'));
  const group = define(program, 'transcript', 'search past conversations');
  define(group, 'add <path...>', 'index what is new in JSON Lines files, or folders of them').action(to('add'));
  paged(define(group, 'search <text...>', 'find conversations')).action(to('search'));
  define(group, 'scroll <conversation>', 'show the messages around one')
    .argument('<n>', "the message's number", wholeNumber(1))
    .option('--around <n>', 'this many on each side', wholeNumber(0, 100), 3)
    .action(to('scroll'));
  paged(define(group, 'read <conversation>', 'page through a conversation')).action(to('read'));
}
