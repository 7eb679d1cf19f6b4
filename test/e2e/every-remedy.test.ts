// Invariant 9. Each kind of fault is raised, and its way out is followed to the letter while text waits uncommitted.
import { describe, expect, it } from 'vitest';
import { kindSchema } from '../../schemas/model/notice.ts';
import { problemSchema } from '../../schemas/model/problem.ts';
import { follow, leaveText, workspace } from './remedies/following.ts';
import { noticeCases } from './remedies/notices.ts';
import { problemCases } from './remedies/problems.ts';

const rowsOf = (cases) =>
  Object.entries(cases).flatMap(([kind, some]) =>
    [some].flat().map((one) => [[kind, one.when ?? []].flat().join(' when '), kind, one]),
  );

it('has a case for every kind of notice and every code of a problem', () => {
  expect(Object.keys(noticeCases).sort()).toEqual(kindSchema.options.toSorted());
  // A fault in gradline itself has no way out but to report it.
  expect([...Object.keys(problemCases), 'internal'].sort()).toEqual(
    problemSchema.shape.code.unwrap().options.toSorted(),
  );
});

describe('the way out of a notice', () => {
  it.each(rowsOf(noticeCases))('%s', async (_, kind, one) => {
    const scene = await (one.scene ?? workspace)();
    const { space } = scene;
    const { look = async () => (await space.sync()).notices } = one;
    await one.raise?.(scene);
    const found = await look(scene);
    expect(found.map((notice) => notice.kind)).toContain(kind);
    const notice = found.find((other) => other.kind === kind);

    const expectText = leaveText(space, one.isText === false ? undefined : notice.path);
    await follow(one.follow, { ...scene, words: notice.message, path: notice.path });
    expect(await look(scene)).toEqual(one.leaves ?? []);
    await one.after?.(scene);
    expectText();
  });
});

describe('the way out of a problem', () => {
  it.each(rowsOf(problemCases))('%s', async (_, code, one) => {
    const scene = await (one.scene ?? workspace)();
    await one.raise?.(scene);
    const call = () => one.call(scene).catch((error) => error);
    const problem = await call();
    expect(problem).toMatchObject({ code });

    const expectText = leaveText(scene.space);
    const { hint, remedy } = problem;
    await follow(one.follow, { ...scene, problem, words: remedy?.parts.length === 1 ? `\`${hint}\`` : hint });
    if (one.after) await one.after(scene);
    else expect(await call()).not.toHaveProperty('hint');
    expectText();
  });
});
