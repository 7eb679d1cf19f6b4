import type { Lane } from '../model/type.ts';

const each = (program: string, subcommands: string): string[] =>
  subcommands.split(', ').map((rest) => `${program} ${rest}`.trim());

/** The lanes that every workspace has. The rules may change their settings, and add to their tools, commands and paths. */
export const builtinLanes: Readonly<Record<string, Lane>> = {
  'low-risk': {
    policy: 'run',
    tools: [
      'Read',
      'Glob',
      'Grep',
      'LS',
      'TodoWrite',
      ...['query_ledger', 'search_workspace', 'read_record', 'describe_workspace', 'check_notes', 'read_job'].map(
        (tool) => `mcp__gradline__${tool}`,
      ),
    ],
    commands: [
      ...each(
        '',
        'ls, cat, head, tail, wc, grep, rg, find, diff, cut, tr, stat, du, pwd, cd, echo, which, basename, dirname, true, false, test',
      ),
      ...each('git', 'status, log, diff, show, blame, ls-files, rev-parse'),
      ...each(
        'gradline',
        'list, show, log, tree, report, prime, status, check, search, links, lint, history, query, verify, approval list, rules diff, job list, job show, job validate, proposal list, proposal show, transcript search, transcript scroll, transcript read, advise',
      ),
    ],
  },
  'medium-risk': { policy: 'log' },
  'high-risk': {
    policy: 'approve',
    paths: ['gradline.yaml', '**/AGENTS.md', '**/CLAUDE.md'],
    commands: [
      ...each('', 'sudo, doas, su, ssh, scp, dd, shred, mkfs*, shutdown, reboot, mail, sendmail'),
      ...each('rm', '-r, -R, --recursive'),
      ...each(
        'git',
        'push, clean, reset --hard, checkout -f, checkout --force, branch -D, stash drop, stash clear, filter-branch, update-ref -d',
      ),
      ...['find -delete', 'rsync --delete', 'chmod -R', 'chown -R', 'twine upload', 'docker push'],
      ...['npm', 'pnpm', 'yarn', 'cargo'].map((tool) => `${tool} publish`),
      ...each('gh', 'pr merge, release create, repo delete'),
      ...each('kubectl', 'apply, delete'),
      ...each('terraform', 'apply, destroy'),
    ],
  },
  interactive: { urgency: 'interactive' },
  background: { urgency: 'background' },
};
