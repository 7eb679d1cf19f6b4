import { Problem } from '../../schemas/model/problem.ts';
import type { DiskTree } from '../tree/disk.ts';
import type { CommitResult, Committer, Offer } from './committer.ts';
import { Packer } from './pack.ts';
import type { GitFacts, GitScribe } from './ports.ts';
import { requireGitConfig } from './program.ts';
import { Publisher } from './publish.ts';
import type { Checkout } from './repository.ts';
import { snapshotRef } from './snapshot-ref.ts';
import type { RepositoryWitness } from './witness.ts';

/** Commits to the real repository. What builds a commit is loaded only when there is one to make. */
export function repositoryScribe(
  checkout: Checkout & { treeDir: string },
  { tree, facts, witness }: { tree: DiskTree; facts: GitFacts; witness: RepositoryWitness },
): GitScribe {
  const publisher = new Publisher(checkout.repository, checkout.treeDir);
  const packer = new Packer(checkout.repository, facts);
  let committer: Committer | undefined;
  return {
    recover: () => publisher.recover(),
    async commit(branch: string | undefined, offer: Offer): Promise<CommitResult> {
      if (tree.isRootIgnored())
        throw new Problem(
          'git_failed',
          `Git ignores the workspace's folder, ${checkout.prefix}.`,
          'Take out the rule that `git check-ignore -v --no-index gradline.yaml` shows there, or set git.mode to off.',
        );
      committer ??= new (await import('./committer.ts')).Committer({ ...checkout, tree, publisher, witness });
      const config = await requireGitConfig(checkout.root);
      const index = witness.indexSignature();
      const result = await committer.commit(branch ?? snapshotRef(checkout), offer, config);
      if (result.commit && branch) witness.vouchForIndex(index);
      if (result.commit) packer.noteCommit(result.commit.paths.length);
      return result;
    },
    close: () => packer.close(),
  };
}
