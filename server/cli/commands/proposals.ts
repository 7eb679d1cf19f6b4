import type { Command } from 'commander';
import { type Act, define, lazily, repeated, wholeNumber } from '../kit/define.ts';
import { paged } from '../kit/pages.ts';

function staging(command: Command): Command {
  return command
    .option('--write <path=file>', 'give a path the content of a file, or with - of standard input', repeated)
    .option('--move <from=to>', 'move a file or folder; links are not rewritten', repeated)
    .option('--delete <path>', 'delete a file or folder', repeated)
    .option('--do <request>', 'an operation, as in "tasks/a.md set priority=high"', repeated)
    .option('--changes <file>', 'a JSON list of {op: write|edit|move|delete, path, text, old, to}; - is standard input')
    .option('--base <commit>', 'what the changes were made on; by default, the files as they are')
    .option('--lane <name>', 'put it in this lane too', repeated)
    .option('--no-check', 'do not run the checks yet');
}

export function addProposalCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./proposal-handlers.ts'));
  const why = ['--rationale <text>', 'why; sealed until the verdict'] as const;
  const reason = ['--reason <text>', 'for the maker and the audit trail'] as const;
  staging(
    define(program, 'propose <goal>', 'stage changes for someone else to check and accept').requiredOption(...why),
  ).action(to('propose'));
  const group = define(program, 'proposal', 'see, amend, check and decide proposals');
  const one = (name: string, summary: string): Command => define(group, `${name} <id>`, summary);
  paged(define(group, 'list', 'list the proposals'))
    .option('--status <state>', 'open, accepted, rejected or dropped', 'open')
    .action(to('list'));
  one('show', 'its goal, diff and check results').action(to('show'));
  staging(one('amend', 'stage more, or take some out; voids the checks (its maker)'))
    .option('--unstage <ref>', "take out a path's change, or a record's operations", repeated)
    .option('--rebase', 'count from the files and records as they are now')
    .option('--goal <text>')
    .option(...why)
    .action(to('amend'));
  one('check', 'run the checks; exits 1 if one fails').action(to('check'));
  one('accept', 'check it again and apply it, in one transaction and one commit (not its maker)')
    .option(...reason)
    .option('--if-version <n>', 'only this version; by default, the one that you last saw', wholeNumber(1))
    .action(to('accept'));
  one('reject', 'turn it down (not its maker)')
    .option(...reason)
    .action(to('reject'));
  one('return', 'send it back for changes; the reason reaches its maker and its task (not its maker)')
    .requiredOption(...reason)
    .action(to('sendBack'));
  one('drop', 'withdraw it (its maker)')
    .option(...reason)
    .action(to('drop'));
}
