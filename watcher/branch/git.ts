import { devNull } from 'node:os';
import { reflogMark } from '../git/activity.ts';
import { identityVariables } from '../git/identity.ts';
import { type GitOptions, readGitConfig, runGit, withSettings } from '../git/program.ts';
import { refPatience } from '../git/refs.ts';

/** The hooks are the code's, and the user's habits in merging are meant for the code too. */
const settings = [`core.hooksPath=${devNull}`, 'maintenance.auto=false', 'gc.auto=0', 'submodule.recurse=false'];

/** Runs Git on the workspace's own branch, as gradline: with no hook, and marked as its own in the reflog. */
export async function branchGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
  const env = { GIT_REFLOG_ACTION: reflogMark.slice(0, -1), ...identityVariables(readGitConfig(cwd)), ...options.env };
  const output = await runGit(cwd, [...withSettings(...settings, ...refPatience), ...args], { ...options, env });
  return output.toString().replace(/\n$/, '');
}

/** The commit from which two have diverged; undefined if they share no history. */
export async function mergeBase(cwd: string, a: string, b: string): Promise<string | undefined> {
  return (await runGit(cwd, ['merge-base', a, b], { accept: [1] })).toString().trim() || undefined;
}

export const branchRef = (name: string): string => `refs/heads/${name}`;
export const trackingRef = (remote: string, name: string): string => `refs/remotes/${remote}/${name}`;
