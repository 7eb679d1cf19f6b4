import { isAbsolute, posix, relative, resolve, sep } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { foldCase } from '../../schemas/model/text.ts';
import { realPath } from '../system/read.ts';
import { spelledIn } from './spelling.ts';
import type { WorkTree } from './tree.ts';

// A workspace path has forward slashes and counts from the root. The root itself is the empty path.

export function isMarkdown(path: string): boolean {
  return /\.(md|markdown)$/i.test(path);
}

export const isGitRuleFile = (path: string): boolean => /(^|\/)\.git(ignore|attributes)$/.test(path);

export const yamlEnding = /\.ya?ml$/i;

export function toWorkspacePath(root: string, absolute: string): string {
  return relative(root, absolute).split(sep).join('/');
}

export const leadsOutside = (path: string): boolean => /^\.\.(\/|$)/.test(path) || isAbsolute(path);

/** For paths on this machine. */
export const isInside = (folder: string, path: string): boolean => !leadsOutside(toWorkspacePath(folder, path));

/**
 * A path that somebody typed in a folder, as a path from the root. It may lead outside. From a folder that is itself
 * outside, such as the code's, what does not lead into the workspace counts from its root.
 */
export function typedPath(root: string, folder: string, typed: string): string {
  if (isAbsolute(typed)) {
    // It may reach the workspace by a link, in another case or by a short name.
    const real = isInside(root, typed) ? typed : (unlessThrown(() => realPath(typed)) ?? typed);
    return toWorkspacePath(root, real);
  }
  if (!leadsOutside(folder)) return posix.join(folder, typed.replaceAll(sep, '/')).replace(/\/$/, '');
  const path = toWorkspacePath(root, resolve(root, folder, typed));
  return leadsOutside(path) ? typedPath(root, '', typed) : path;
}

/** A file that a link which is typed in this folder could be in. */
export const typedFrom = (folder = ''): string => posix.join(leadsOutside(folder) ? '' : folder, '_');

/** What it can mean, the likeliest first: from that folder or from the root, as typed or as the disk spells it. */
export function meaningsOf(tree: WorkTree, root: string, folder: string, typed: string): string[] {
  const paths = [folder, ''].map((base) => typedPath(root, base, typed));
  return [...paths, ...paths.map((path) => spelledIn(tree, path))];
}

/** What a filter by path stands for. */
export const folderMeant = (tree: WorkTree, typed = ''): string =>
  spelledIn(tree, typed.replaceAll(sep, '/').replace(/^\.(\/|$)|\/+$/g, ''));

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

/** The folders that a path is in, the root first. */
export function foldersAbove(path: string): string[] {
  return path === '' ? [] : [...foldersAbove(folderOf(path)), folderOf(path)];
}

export function isWithin(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

/** A file's name without its folder, and without the extension if it is Markdown. */
export function stemOf(path: string): string {
  return (path.includes('/') ? posix.basename(path) : path).replace(/\.(md|markdown)$/i, '');
}

/** The name by which a link finds a file. */
export function linkNameOf(path: string): string {
  return foldCase(stemOf(path));
}

export function samePath(a: string | null | undefined, b: string | null | undefined): boolean {
  return typeof a === 'string' && a.normalize('NFC') === b?.normalize('NFC');
}

/** Dot-files and packages. `git~1` is `.git` on Windows; the catalog has a `.gitattributes` of its own. */
export function isHiddenName(name: string): boolean {
  return name !== '.gitattributes' && /^\.|^(node_modules|git~1)$/i.test(name);
}

const litter = [
  /~$|^(4913|5036|5159)$|\.sw[a-px]$/, // vim, Emacs
  /^#.*#$/, // Emacs
  /___jb_\w+___$/, // JetBrains
  /\.(tmp|crswap|crdownload|part|orig)$|\.tmp\.\d[\w.]*$|^~\$/,
  /^(Thumbs\.db|desktop\.ini)$/,
];

/** What editors and other programs leave beside a file while they save it. */
export function isLitterName(name: string): boolean {
  return litter.some((pattern) => pattern.test(name));
}

/** Orders by code unit, which is the same on every machine and in every locale. */
export function byText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export const shortestFirst = (a: string, b: string): number => a.length - b.length || byText(a, b);

const attachment =
  /\.(png|jpe?g|gif|webp|avif|heic|bmp|svg|pdf|epub|mp3|m4a|wav|ogg|flac|mp4|mov|mkv|webm|canvas|base|excalidraw)$/i;

export function isAttachment(path: string): boolean {
  return attachment.test(path);
}

/** Whether a link that finds no file asks for a page, as `Node.js` does, and not for a picture, a script or a folder. */
export function isPageName(target: string): boolean {
  return isMarkdown(target) || !(isAttachment(target) || /\/$|\/[^/]*\.\w{1,5}$/.test(target));
}

/** A path as the pattern of .gitignore that matches it alone. */
export const patternFor = (path: string): string => `/${path.replace(/[\\*?[\]]/g, '\\$&')}`;
