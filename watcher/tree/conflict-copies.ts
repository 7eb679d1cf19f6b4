// When a file changes on two devices, a sync service keeps one version under the name and the other beside it.
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import type { Tree } from './tree.ts';

const conflictWord = 'conflict|conflit|konflikt|冲突|衝突|競合|충돌|конфликт';

/** What is added to the name, where that leaves no doubt. */
const marks = [
  /\.sync-conflict-\d{8}-\d{6}(-\w+)?$/, // Syncthing
  /_conflict-\d{8}-\d{6}$/, // older Nextcloud and ownCloud
  // Dropbox, Nextcloud, Obsidian Sync and Seafile, in the user's language and with a date
  new RegExp(
    ` ?[(（](?=[^()]*(${conflictWord}))(?=[^()]*(copy|copi|cópi|kopie|副本|複本|コピー|사본|копия|SFConflict))(?=[^()]*\\d{4}-?\\d\\d-?\\d\\d)[^()]*(\\(\\d+\\))?[)）]$`,
    'iu',
  ),
  / \((case|unicode encoding|whitespace|selective sync) conflict( \d+)?\)$/i, // Dropbox
];

/** What people add to names too. */
const hints = [
  / ([2-9]|[1-9]\d)$/, // iCloud
  / \(\d\d?\)$/, // Google Drive
];

/** The paths with one step in place of another that `originals` gives for it, as a whole folder can be in conflict too. */
function withOriginalStep(path: string, originals: (stem: string) => string[]): string[] {
  const steps = path.split('/');
  return steps.flatMap((step, at) => {
    const [ending = ''] = (at === steps.length - 1 && /\.\w+$/.exec(step)) || [];
    return originals(step.slice(0, step.length - ending.length)).map((stem) => steps.with(at, stem + ending).join('/'));
  });
}

const without = (suffixes: readonly RegExp[], stem: string): string[] =>
  suffixes.filter((suffix) => suffix.test(stem)).map((suffix) => stem.replace(suffix, ''));

/** The file that this one is a conflict copy of, if its name says so. */
export function conflictOriginalOf(path: string): string | undefined {
  return withOriginalStep(path, (stem) => without(marks, stem))[0];
}

/** The files that this one might be a conflict copy of. */
export function likelyOriginalsOf(path: string): string[] {
  // OneDrive adds the computer's name, which may have hyphens of its own.
  const withoutHost = (stem: string): string[] =>
    [...stem.matchAll(/-(?=[^-]*\p{Lu})/gu)].map(({ index }) => stem.slice(0, index));
  return withOriginalStep(path, (stem) => [...without(hints, stem), ...withoutHost(stem)]);
}

/** To save space, iCloud may put a hidden stand-in in a file's place. Such a file has not been deleted. */
export const isEvicted = (tree: Tree, path: string): boolean =>
  tree.stat(path.replace(/[^/]+$/, '.$&.icloud')) !== undefined;

export function conflictCopyFault(original: string): Fault {
  const message = `A sync service made this copy when ${original} changed in two places. Carry over what that file lacks, then delete this one.`;
  return faultOf('conflict_copy', message);
}
