import { join } from 'node:path';
import type { Fault } from '../../schemas/model/notice.ts';
import { isWithin } from '../tree/paths.ts';
import type { WorkTree } from '../tree/tree.ts';
import { storeBlobs } from './blobs.ts';
import { indexEntries, sameEntry, type TreeEntry, tipOf, treeEntries } from './entries.ts';
import { filtersOf } from './filters.ts';
import type { LeftOut } from './left-out.ts';
import { type Change, commitMessage, type Headline } from './message.ts';
import { ObjectWriter } from './objects.ts';
import { privateCopiesAmong, privateCopyFault } from './private-copies.ts';
import { type GitConfig, isEnabled } from './program.ts';
import type { Publisher } from './publish.ts';
import { type Checkout, signatureOf } from './repository.ts';

/** A file whose present content may be committed. */
export interface Approved {
  path: string;
  hash: string;
  /** The blob that this content became last time, where Git converts it or names it by another hash. */
  blob: string | null;
  isExecutable: boolean;
}

/** What the workspace offers for a commit. */
export interface Offer {
  /** The paths to consider; undefined for all. */
  paths: readonly string[] | undefined;
  files: readonly Approved[];
  headline?: Headline;
  /** Picks, from the committed paths that are not among `files`, those whose deletion should be committed. */
  deletions(paths: string[]): string[];
  describe(path: string): Pick<Change, 'notes' | 'isGenerated'>;
}

export interface CommitResult {
  commit?: { oid: string; ref: string; subject: string; paths: string[] };
  /** Files of which the user has staged another version. */
  staged: string[];
  /** Those of them that Git has been told not to look at. */
  overlooked?: string[];
  /** Files that Git's filter could not take, and copies of private ones. */
  withheld: ReadonlyMap<string, Fault>;
  /** What Git made of the files that it converts. */
  converted: Approved[];
  /** Git or an editor got there first, and the commit should be tried again. */
  isOvertaken: boolean;
}

export interface CommitterParts extends Checkout {
  tree: WorkTree;
  publisher: Publisher;
  witness: { leftOut(): Promise<LeftOut> };
}

/** Turns approved files into one commit, on a branch or on a ref of gradline's own. */
export class Committer {
  constructor(private readonly parts: CommitterParts) {}

  async commit(ref: string, offer: Offer, config: GitConfig): Promise<CommitResult> {
    const { repository, root, prefix, tree, publisher, witness } = this.parts;
    const isBranch = ref.startsWith('refs/heads/');
    const indexSignature = signatureOf(join(repository.gitDir, 'index'));
    const reading = tipOf(root, ref).then(async (tip) => ({
      parent: tip,
      base: await treeEntries(root, tip, offer.paths),
    }));
    const [{ parent, base }, index] = await Promise.all([
      reading,
      isBranch ? indexEntries(root, offer.paths) : undefined,
    ]);
    // On macOS Git stores names composed, however the disk spells them.
    const inGit = (path: string): string =>
      isEnabled(config, 'core.precomposeunicode') ? path.normalize('NFC') : path;
    const isUsersOwn = (path: string): boolean =>
      index !== undefined && (index.get(path)?.isSkipped || !sameEntry(index.get(path), base.get(path)));
    const holds = (entry: TreeEntry | undefined, file: Approved): boolean =>
      entry?.oid === file.hash || entry?.oid === file.blob;

    const unlike = offer.files.filter((file) => !holds(base.get(inGit(file.path)), file));
    // A file in a submodule that is not checked out would take the submodule's place.
    const submodules = unlike.some(({ path }) => !base.has(inGit(path))) ? (await witness.leftOut()).submodules : [];
    const copies = await privateCopiesAmong(
      root,
      tree,
      unlike.map(({ path }) => path),
    );
    const differing = unlike.filter(
      ({ path }) => !copies.has(path) && !submodules.some((folder) => isWithin(folder, inGit(path))),
    );
    const wanted = differing.filter(({ path }) => !isUsersOwn(inGit(path)));
    const objects = new ObjectWriter(repository, config);
    const isCommitted = (path: string, oid: string): boolean => oid === base.get(inGit(path))?.oid;
    const isWanted = (path: string, oid: string): boolean => !isUsersOwn(inGit(path)) && !isCommitted(path, oid);
    const {
      oids: blobs,
      encrypted,
      withheld,
    } = await storeBlobs({ root, tree, store: objects.store, config }, differing, { isWanted, isCommitted });
    for (const [path, original] of copies) withheld.set(path, privateCopyFault(original));
    const known = differing.map((file) => ({ ...file, blob: blobs.get(file.path) ?? null }));
    const changes = new Map<string, TreeEntry | undefined>();
    for (const { path, isExecutable } of wanted) {
      const oid = blobs.get(path);
      const old = base.get(inGit(path));
      const keepsMode = old?.mode.startsWith('100') && !isEnabled(config, 'core.filemode', true);
      const mode =
        old && keepsMode ? old.mode : isExecutable && isEnabled(config, 'core.filemode', true) ? '100755' : '100644';
      if (oid && oid !== old?.oid) changes.set(path, { mode, oid });
    }
    const offered = new Set(offer.files.map(({ path }) => inGit(path)));
    const asked = offer.paths && new Set(offer.paths);
    const unoffered = [...base].filter(
      ([path, { mode }]) => !offered.has(path) && mode.startsWith('100') && asked?.has(path) !== false,
    );
    const leftOut = new Set(!index && unoffered.length > 0 ? (await witness.leftOut()).files : []);
    const absent = unoffered.map(([name]) => name).filter((name) => !isUsersOwn(name) && !leftOut.has(name));
    const deleted = offer.deletions(absent);
    // One of these may have been renamed to one that is withheld, and would then be in Git under neither name.
    const spared = await filtersOf(root, withheld.size > 0 ? deleted : []);
    for (const path of deleted) if (!spared.has(path)) changes.set(path, undefined);

    const staged = known
      .filter((file) => isUsersOwn(inGit(file.path)) && !holds(index?.get(inGit(file.path)), file))
      .map(({ path }) => path);
    const result: CommitResult = {
      staged,
      overlooked: staged.filter((path) => index?.get(inGit(path))?.isSkipped),
      converted: known.filter(({ hash, blob }) => blob && blob !== hash),
      withheld,
      isOvertaken: wanted.some(({ path }) => !blobs.has(path) && !withheld.has(path)),
    };
    if (changes.size === 0) return result;

    const { subject, message } = commitMessage(
      [...changes].map(([path, entry]) => ({
        path,
        before: base.get(inGit(path))?.oid,
        after: entry?.oid,
        ...offer.describe(path),
        isPrivate: encrypted.has(path),
      })),
      offer.headline,
    );
    const fromTop = new Map([...changes].map(([path, entry]) => [inGit(prefix + path), entry]));
    const oid = await objects.commit(parent, fromTop, message);
    const target = { ref, parent, commit: oid, subject };
    const isLanded = isBranch
      ? await publisher.publish({ ...target, changes: fromTop, indexSignature })
      : await publisher.moveRef(target);
    return isLanded
      ? { ...result, commit: { oid, ref, subject, paths: [...changes.keys()] } }
      : { ...result, isOvertaken: true };
  }
}
