import type { GitFacts } from './ports.ts';
import { readGitConfig, runGit } from './program.ts';
import type { Repository } from './repository.ts';

/** The commit itself, the root tree and a folder's. */
const objectsPerCommit = 3;
/** A commit of more brings them in a pack. */
export const maxLooseFiles = 100;
const maxLooseObjects = 500;

/**
 * Packs loose objects, of which every save makes a few. Unlike `git gc` this deletes no object and touches no ref or
 * reflog. Geometric packing keeps both the number of packs and the work of each run small.
 */
async function pack({ workTree }: Repository): Promise<void> {
  if (readGitConfig(workTree).get('gc.auto') === '0') return;
  const repack = ['-c', 'repack.writeBitmaps=false', 'repack', '-d', '-l', '-q'];
  // Git before 2.32, and a partial clone, cannot pack geometrically.
  await runGit(workTree, [...repack, '--geometric=2']).catch(() => runGit(workTree, repack));
}

/** Packs beside the passes, not under their lock. A failure costs only space, and it is tried again later. */
export class Packer {
  private packing: Promise<void> | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly facts: GitFacts,
  ) {}

  noteCommit(files: number): void {
    const loose = Number(this.facts.fact('loose') ?? 0) + Math.min(files, maxLooseFiles) + objectsPerCommit;
    const isDue = loose >= maxLooseObjects && !this.packing;
    this.facts.setFact('loose', String(isDue ? 0 : loose));
    if (!isDue) return;
    this.packing = pack(this.repository)
      .catch(() => undefined)
      .finally(() => {
        this.packing = undefined;
      });
  }

  async close(): Promise<void> {
    await this.packing;
  }
}
