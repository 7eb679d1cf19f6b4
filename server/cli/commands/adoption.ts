import { type Command, Option } from 'commander';
import { layoutNames } from '../../../schemas/api/adoption-calls.ts';
import { type Act, lazily, repeated } from '../kit/define.ts';

export function addAdoptionCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./adoption-handlers.ts'));
  const toRules = lazily(act, () => import('./rules-handlers.ts'));
  program.commandsGroup('Cross the line with what you have:');
  program
    .command('advise')
    .description('find fields that have become facts, in any folder; writes nothing')
    .argument('[dir]')
    .action(to('advise'));
  program
    .command('adopt')
    .description('preview making records of existing files, in whatever state they are')
    .argument('<dir>')
    .option('--type <name>', 'a type of gradline.yaml, or the name for the one that is inferred')
    .addOption(new Option('--layout <name>', 'in place of the one that is recognised').choices(layoutNames))
    .option('--apply', 'do it (maintainer)')
    .action(to('adopt'));
  program
    .command('import')
    .description('make files and records of a beads issues.jsonl (maintainer)')
    .argument('<file>')
    .option('--dir <folder>', 'where the files go', 'issues')
    .option('--type <name>', 'their type', 'issue')
    .action(to('importBeads'));
  const rules = program
    .command('rules')
    .description('compare the rules in gradline.yaml with those in force, or apply them');
  const map = [
    '--map <[type.]key:old=new>',
    'give records a new value in place of an old one; may be repeated',
    repeated,
  ] as const;
  rules
    .command('diff')
    .description('show what would change, and what would break')
    .option(...map)
    .action(toRules('diffRules'));
  rules
    .command('apply')
    .description('put the rules of gradline.yaml in force (maintainer)')
    .option(...map)
    .option('--force', 'although the file is older than the rules in force')
    .action(toRules('applyRules'));
  rules.command('schema').description('print the JSON Schema of gradline.yaml').action(toRules('schema'));
}
