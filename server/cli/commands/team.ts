import { type Command, Option } from 'commander';
import { roleSchema } from '../../../schemas/model/caller.ts';
import { type Act, define, lazily, repeated, wholeNumber } from '../kit/define.ts';

export function addTeamCommands(program: Command, act: Act): void {
  const to = lazily(act, () => import('./team-handlers.ts'));
  program.commandsGroup('Share one ledger:');
  define(program, 'serve', "run the ledger alone: this workspace's, or the one in GRADLINE_STATE_DIR")
    .option('--port <n>', 'by default 4728; 0 picks a free one', wholeNumber(0, 65_535))
    .option('--host <address>', 'by default 127.0.0.1')
    .addOption(new Option('--database <url>', 'keep the ledger in PostgreSQL from now on').env('GRADLINE_DATABASE'))
    .option('--tls-cert <file>', 'a certificate, in PEM')
    .option('--tls-key <file>', 'its key')
    .option('--allow-host <name>', 'a name to answer to; may be repeated', repeated)
    .option('--allow-http', 'plain HTTP beyond loopback, as behind a proxy')
    .option('--log-requests', 'log every request, not only failures')
    .action(to('serve'));
  define(program, 'connect', 'share the ledger through a Git remote (maintainer), or through a server')
    .argument('[url...]', "a server's, with its token in GRADLINE_TOKEN; several are tried in turn")
    .option('--git [remote]', 'use a remote of this clone; by default origin')
    .option('--ref <name>', 'with --git: a branch to keep it in, for a host that allows no other ref')
    .option('--yes', 'with --git: do not ask before sending')
    .option('--repair', "with --git: put this clone's history in force for every clone")
    .option('--set-aside', 'join although this clone has a history of its own, which is kept in a file')
    .option('--ca <file>', 'a certificate to trust')
    .option('--allow-http', 'plain HTTP beyond loopback')
    .option('--setup-git', 'also do what `setup git --pull` does')
    .action(lazily(act, () => import('./connect.ts'))('connect'));
  define(program, 'disconnect', 'give this clone a ledger of its own, with all the history (maintainer)').action(
    lazily(act, () => import('./connect.ts'))('disconnect'),
  );
  const token = define(program, 'token', 'issue and revoke named tokens (maintainer)');
  define(token, 'create <name>', 'issue a token, which is shown this once')
    .addOption(new Option('--role <role>').choices(roleSchema.options).default('worker'))
    .option('--expires <duration>', 'such as 90d')
    .action(to('createToken'));
  define(token, 'list', 'list the tokens').action(to('listTokens'));
  define(token, 'revoke <name>', 'end a token at once').action(to('revokeToken'));
}
