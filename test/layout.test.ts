import { expect, it } from 'vitest';
import { faultsIn, importsUnder } from '../.ci/check-imports.mjs';
import { projectRoot } from './support/processes.ts';

const withImport = (file, name) => {
  const imports = importsUnder(projectRoot);
  return faultsIn(imports.set(file, [...imports.get(file), name])).join('\n');
};

it('keeps to its import rules, with no cycle between folders', () => {
  expect(faultsIn(importsUnder(projectRoot))).toEqual([]);
});

it.each([
  ['schemas/rules/decide.ts', 'node:fs', 'has no I/O'],
  ['schemas/rules/decide.ts', 'schemas/builtin/registry.ts', 'make a cycle'],
  ['server/ledger/ledger.ts', 'watcher/place/place.ts', 'knows nothing of files'],
  ['watcher/features/notes/lint.ts', 'watcher/loop/loop.ts', 'writes through `change`'],
  ['watcher/guard/plan/plan.ts', 'node:fs', 'does no I/O'],
  ['watcher/tree/tree.ts', 'watcher/guard/round.ts', 'make a cycle'],
])('notices if %s imports %s', (file, name, why) => {
  expect(withImport(file, name)).toContain(why);
});
