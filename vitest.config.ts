import { defineConfig } from 'vitest/config';

/** The tries with real editors, service managers, Firefox and earlier releases install what they need, and have scripts of their own. */
const outside = {
  outside: [{ name: 'outside', include: ['test/outside/*.try.ts'] }],
  released: [{ name: 'released', include: ['test/outside/release/clients.ts'] }],
  fixture: [{ name: 'fixture', include: ['test/outside/release/fixture.ts'] }],
  firefox: [
    {
      name: 'firefox',
      include: ['test/e2e/dashboard/*.test.ts'],
      env: { TEST_BROWSER: 'firefox' },
      globalSetup: ['test/outside/firefox.ts'],
    },
  ],
};

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: ['test/support/programs.ts'],
    maxWorkers: 3,
    projects: (
      outside[mode] ?? [
        { name: 'all', include: ['test/**/*.test.ts'] },
        // The conformance suite, once more on each of the other stores, and on PostgreSQL behind PgBouncer.
        ...['postgres', 'pooler', 'git'].map((name) => ({
          name,
          include: [
            name === 'pooler' ? 'test/server/*/ledger.test.ts' : 'test/server/*/{ledger,lanes,plans,http}.test.ts',
          ],
          env: { TEST_STORE: name },
        })),
        // The races with Git, once more where its processes cannot be seen.
        {
          name: 'no-proc',
          include: ['test/watcher/commit/{git,races}.test.ts'],
          setupFiles: ['test/support/no-proc.mjs'],
        },
        // What depends on Git, once more in SHA-256 and reftable. TEST_GIT_FORMATS=new does that for any test.
        {
          name: 'formats',
          include: ['test/watcher/{commit/git,branch/worktree}.test.ts'],
          env: { TEST_GIT_FORMATS: 'new' },
        },
      ]
    ).map((project) => ({
      // A project does not inherit it, and `--mode long` makes the soak and the simulation long.
      mode,
      // The timeouts only guard against hangs. No test asserts on speed.
      test: {
        ...project,
        setupFiles: ['test/support/isolate.ts', ...(project.setupFiles ?? [])],
        testTimeout: 600_000,
        hookTimeout: 60_000,
      },
    })),
  },
}));
