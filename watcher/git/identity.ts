import { userInfo } from 'node:os';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { oneLine } from '../../schemas/model/text.ts';
import type { GitConfig } from './program.ts';

/** A container may run under a user id that has no name. */
const accountName = (): string => unlessThrown(() => userInfo().username) ?? 'someone';

/** The Git user, or the account's name where Git has none. */
export function gitUser(config: GitConfig): { name: string; email: string } {
  const tidy = (text: string | undefined): string => oneLine((text ?? '').replace(/[<>]/g, ''), 150);
  return {
    name: tidy(config.get('user.name')) || tidy(process.env.GIT_AUTHOR_NAME) || accountName(),
    email: tidy(config.get('user.email')) || tidy(process.env.GIT_AUTHOR_EMAIL) || 'unknown@gradline.invalid',
  };
}

type Signature = ReturnType<typeof gitUser> & { timestamp: number; timezoneOffset: number };

/** gradline's commits have the user as their author. */
export function signaturesFor(config: GitConfig): { author: Signature; committer: Signature } {
  const time = { timestamp: Math.floor(Date.now() / 1000), timezoneOffset: new Date().getTimezoneOffset() };
  const author = { ...gitUser(config), ...time };
  return { author, committer: { ...author, name: 'gradline' } };
}
