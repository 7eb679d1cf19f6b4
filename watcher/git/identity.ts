import { userInfo } from 'node:os';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { oneLine } from '../../schemas/model/text.ts';
import { type GitConfig, runGit } from './program.ts';

type Role = 'author' | 'committer';

/** A container may run under a user id that has no name. */
const accountName = (): string => unlessThrown(() => userInfo().username) ?? 'someone';

const firstOf = (...texts: (string | undefined)[]): string | undefined =>
  texts.map((text) => oneLine((text ?? '').replace(/[<>]/g, ''), 150)).find(Boolean);

const variableFor = (role: Role, part: string): string => `GIT_${role}_${part}`.toUpperCase();

/** In Git's order: the environment, the role's own setting, the user's. Only the committer's name is not the user's. */
function identityOf(config: GitConfig, role: Role): { name: string; email: string } {
  const given = (part: string): string | undefined =>
    firstOf(process.env[variableFor(role, part)], config.get(`${role}.${part}`));
  const email = given('email') ?? firstOf(config.get('user.email'), process.env.EMAIL);
  if (role === 'committer')
    return { name: given('name') ?? 'gradline', email: email ?? identityOf(config, 'author').email };
  return {
    name: given('name') ?? firstOf(config.get('user.name')) ?? accountName(),
    email: email ?? 'unknown@gradline.invalid',
  };
}

/** Whose requests these are. Git sets an author for each hook that it runs, so user.name comes first here. */
export function gitUser(config: GitConfig): { name: string } {
  return { name: firstOf(config.get('user.name')) ?? identityOf(config, 'author').name };
}

/** The environment in which Git signs as gradline does. */
export function identityVariables(config: GitConfig): Record<string, string> {
  const variablesOf = (role: Role): [string, string][] =>
    Object.entries(identityOf(config, role)).map(([part, value]) => [variableFor(role, part), value]);
  return Object.fromEntries([...variablesOf('author'), ...variablesOf('committer')]);
}

function timeNow(): string {
  const east = -new Date().getTimezoneOffset();
  const zone = String(Math.floor(Math.abs(east) / 60) * 100 + (Math.abs(east) % 60)).padStart(4, '0');
  return `${Math.floor(Date.now() / 1000)} ${east < 0 ? '-' : '+'}${zone}`;
}

/** The `author` and `committer` lines of a commit that is made now. */
export async function signatureLines(cwd: string, config: GitConfig): Promise<string> {
  const lineOf = async (role: Role): Promise<string> => {
    const { name, email } = identityOf(config, role);
    if (!process.env[variableFor(role, 'date')]) return `${role} ${name} <${email}> ${timeNow()}\n`;
    // Only Git knows all the ways in which a date may be written.
    return `${role} ${await runGit(cwd, ['var', variableFor(role, 'ident')], { env: identityVariables(config) })}`;
  };
  return (await lineOf('author')) + (await lineOf('committer'));
}
