import { type Command, Option } from 'commander';
import { layoutNames } from '../../../schemas/api/adoption-calls.ts';
import { type Act, define, lazily, repeated } from '../kit/define.ts';

export function addAdoptionCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./adoption-handlers.ts'));
  const toRules = lazily(act, () => import('./rules-handlers.ts'));
  program.commandsGroup('Cross the line with what you have:');
  define(program, 'advise [dir]', 'find fields that have become facts, in any folder; writes nothing').action(
    to('advise'),
  );
  define(program, 'adopt <dir>', 'preview making records of existing files, in whatever state they are')
    .option('--type <name>', 'a type of gradline.yaml, or the name for the one that is inferred')
    .addOption(new Option('--layout <name>', 'in place of the one that is recognised').choices(layoutNames))
    .option('--apply', 'do it (maintainer)')
    .action(to('adopt'));
  define(program, 'import <file>', 'make files and records of a beads issues.jsonl (maintainer)')
    .option('--dir <folder>', 'where the files go', 'issues')
    .option('--type <name>', 'their type', 'issue')
    .action(to('importBeads'));
  define(program, 'resolve <path...>', 'settle files that show what this ledger never saw (maintainer)')
    .addOption(new Option('--take <side>', 'whose values hold').choices(['file', 'ledger']).makeOptionMandatory())
    .action(to('resolveFiles'));
  const rules = define(program, 'rules', 'compare the rules in gradline.yaml with those in force, or apply them');
  const map = [
    '--map <[type.]key:old=new>',
    'give records a new value in place of an old one; may be repeated',
    repeated,
  ] as const;
  define(rules, 'diff', 'show what would change, and what would break')
    .option(...map)
    .action(toRules('diffRules'));
  define(rules, 'apply', 'put the rules of gradline.yaml in force (maintainer)')
    .option(...map)
    .option('--force', 'although the file is older than the rules in force')
    .option('--hooks-here', 'run the event hooks in this clone from now on, and no longer where they do')
    .action(toRules('applyRules'));
  define(rules, 'schema', 'print the JSON Schema of gradline.yaml').action(toRules('schema'));
}
