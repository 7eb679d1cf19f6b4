import { Argument, Command, Option } from 'commander';
import { roleSchema } from '../../schemas/model/caller.ts';
import { version } from '../../watcher/system/package-files.ts';
import { addAdoptionCommands } from './commands/adoption.ts';
import { addAgentCommands } from './commands/agents.ts';
import { addCareCommands } from './commands/care.ts';
import { addEditorCommands } from './commands/editors.ts';
import { addGitCommands } from './commands/git.ts';
import { addJobCommands } from './commands/jobs.ts';
import { addKnowledgeCommands } from './commands/knowledge.ts';
import { addMemoryCommands } from './commands/memory.ts';
import { addProposalCommands } from './commands/proposals.ts';
import { addReadingCommands } from './commands/reading.ts';
import { addRecordCommands } from './commands/records.ts';
import { addTeamCommands } from './commands/team.ts';
import { addWorkspaceCommands } from './commands/workspace.ts';
import { type Act, define, lazily } from './kit/define.ts';

const daily = `For daily use:
  gradline start                   watch this workspace, and serve its dashboard
  gradline new task TITLE          make a task
  gradline list, show REF, tree    see what there is
  gradline claim, complete REF     take the next task, and finish it
  gradline report                  what is done, what needs you, and what is stuck
  gradline search TEXT             find a note
`;

const epilogue = `
Exit status: 0 done, 1 refused or problems found, 2 wrong call, 3 awaits approval, 4 cannot work, 5 nothing to do now.`;

/** The table of commands, from which the help, the completions and the manual's reference are made. */
export function createProgram(act: Act): Command {
  const program = new Command('gradline')
    .description('Work in Markdown under Git. The fields that others rely on graduate into a ledger that guards them.')
    .version(version)
    .option('-C <dir>', 'run as if started in this folder')
    .option('--json', 'print one JSON document: the result, or the problem')
    .option('--actor <name>', "who acts; by default GRADLINE_ACTOR, or the Git user's name")
    .addOption(new Option('--as <role>', 'act in this role; by default as a worker').choices(roleSchema.options))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined })
    .addHelpText('before', daily)
    .addHelpText('after', epilogue)
    .helpCommand(false)
    .exitOverride();
  for (const add of [
    addWorkspaceCommands,
    addReadingCommands,
    addRecordCommands,
    addAdoptionCommands,
    addKnowledgeCommands,
    addGitCommands,
    addEditorCommands,
    addAgentCommands,
    addProposalCommands,
    addMemoryCommands,
    addJobCommands,
    addTeamCommands,
    addCareCommands,
  ])
    add(program, act);
  define(program.commandsGroup('Help:'), 'completion', 'print the script that completes these commands in a shell')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish', 'powershell']))
    .addOption(new Option('--line <text>', 'print what may stand at the end of this command line').hideHelp())
    .action(lazily(act, () => import('./commands/completion.ts'))('completion'));
  return program.helpCommand(true);
}
