import { unlessThrown } from '../../../schemas/model/failures.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { readAddress } from '../../../watcher/place/address.ts';
import type { Home } from '../../../watcher/place/place.ts';
import { isReadOnly } from '../../../watcher/system/read-only.ts';

/** How to get past a sandbox that keeps this process from a shared ledger, if one does. No waiting helps then. */
export function wayPastSandbox({ stateDir, place }: Home): string | undefined {
  const { remote, database, git } = readAddress(stateDir);
  const gitDir = git && place?.repository.commonDir;
  const needs = [
    (remote || database || git) &&
      process.env.CODEX_SANDBOX_NETWORK_DISABLED &&
      '`network_access = true` under [sandbox_workspace_write]',
    gitDir && isReadOnly(gitDir) && `${gitDir} among its writable_roots`,
  ].filter(Boolean);
  return needs.length > 0 ? `Commands need ${needs.join(' and ')} in .codex/config.toml.` : undefined;
}

/** A ledger that cannot be reached from a sandbox is not away, so its usual hint would mislead. */
export function blamingSandbox(problem: Problem, home: () => Home): Problem {
  const way =
    ['unavailable', 'git_failed', 'unwritable'].includes(problem.code) && unlessThrown(() => wayPastSandbox(home()));
  if (!way) return problem;
  const hint = say`A sandbox keeps this command from the ledger. In Codex, use the MCP tools that ${command('setup', 'codex')} adds, which run outside it. ${way}`;
  return new Problem(problem.code, problem.message, hint, problem.subject);
}
