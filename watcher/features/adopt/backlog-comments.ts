import type { Comment } from '../../../schemas/model/inputs.ts';
import { readDateTime } from '../../../schemas/rules/dates.ts';

const section = /<!-- COMMENTS:BEGIN -->(.*?)<!-- COMMENTS:END -->/s;
const entry = /^((?:\w+:.*\n)*)---\n([\s\S]*?)\n---$/gm;

/** The comments that Backlog.md keeps in a task's file. It writes their times in UTC. */
export function backlogComments(text: string): Comment[] {
  const block = section.exec(text.replace(/\r\n?/g, '\n'))?.[1] ?? '';
  return [...block.matchAll(entry)].flatMap(([, head = '', said = '']) => {
    const [actor = '', created = ''] = ['author', 'created'].map((key) =>
      new RegExp(`^${key}:(.*)$`, 'm').exec(head)?.[1]?.trim(),
    );
    const time = readDateTime(`${created}Z`);
    return said.trim() === '' ? [] : [{ actor, at: 'value' in time ? time.value : created, text: said }];
  });
}
