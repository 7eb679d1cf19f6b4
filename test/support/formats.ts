import { delimiter } from 'node:path';
import { inject } from 'vitest';

export const hasReftable = inject('reftableGit') !== '';

/** The environment in which new repositories have these formats. */
export const formatVariables = (hash, refs) => ({
  GIT_DEFAULT_HASH: hash,
  GIT_DEFAULT_REF_FORMAT: refs,
  PATH: refs === 'reftable' ? inject('reftableGit') + delimiter + process.env.PATH : process.env.PATH,
});
