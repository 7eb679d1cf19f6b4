import { expect, it } from 'vitest';
import { trailersIn } from '../../../watcher/git/trailers.ts';

const read = (message) => trailersIn({ id: 'c', author: 'Host', writtenMs: 1, message });

it.each([
  ['Fix\n\nGradline: a claim; complete\nSigned-off-by: Kim\n', ['a claim; complete']],
  ['Fix\r\n\r\nProse.\r\ngradline： a claim\r\n', ['a claim']],
  ['Fix\n\nGradline: a fail\n  reason=x\n(cherry picked from commit 1)', ['a fail reason=x']],
  [
    'Both (#12)\n\n* One\n\nGradline: a claim\n\n* Two\n\nGradline: a complete\n\n---------\n\nCo-authored-by: Kim',
    ['a claim', 'a complete'],
  ],
  ['Gradline: a subject is no trailer', []],
  ['Explain\n\nWrite\nGradline: a complete\nto finish a task.', []],
  ['Explain\n\n    Gradline: a complete\n\n> Gradline: a complete\n\n```\nGradline: a complete\n\n```', []],
  ['Move\n\nGradline-Change: move', []],
])('finds in %j: %j', (message, texts) => expect(read(message).map(({ text }) => text)).toEqual(texts));

it('gives the commits of a squash merge their own order, author and date', () => {
  const section = (author, second, op) =>
    `commit ${'a'.repeat(40)}\nAuthor: ${author} <a@example.com>\nDate:   Thu Jan 1 01:00:0${second} 1970 +0100\n\n    Work\n    \n    Gradline: a ${op}\n`;
  expect(
    read(`Squashed commit of the following:\n\n${section('Kim', 3, 'complete')}\n${section('Ann Lee', 2, 'claim')}`),
  ).toMatchObject([
    { text: 'a claim', author: 'Ann Lee', writtenMs: 2000 },
    { text: 'a complete', author: 'Kim', writtenMs: 3000 },
  ]);
});
