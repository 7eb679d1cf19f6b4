import { errorCode } from '../../schemas/model/failures.ts';
import { formatBytes, limits } from '../../schemas/model/limits.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { throwIfShortage } from '../../schemas/model/system-faults.ts';
import { legibleText, textIn } from '../system/encoding.ts';
import type { FileStat, Tree } from '../tree/tree.ts';

/** A file's bytes, or why it is not read; undefined if it is gone. */
export function readContent(
  tree: Tree,
  path: string,
  stat: FileStat | undefined = tree.stat(path),
): Buffer | Fault | undefined {
  if (!stat) return undefined;
  if (stat.oddity) {
    const message = `It is ${stat.oddity}, so it is neither read nor committed. Replace it, or list it under ignore.`;
    return faultOf('wrong_file_type', message);
  }
  if (stat.size > limits.committedFileBytes) {
    const limit = formatBytes(limits.committedFileBytes);
    const message = `It is ${formatBytes(stat.size)}, over the limit of ${limit} for automatic commits. Commit it yourself, or list it under ignore.`;
    return faultOf('too_large_to_commit', message);
  }
  try {
    return tree.read(path);
  } catch (error) {
    throwIfShortage(error);
    return faultOf('unreadable', `It cannot be read (${errorCode(error)}). Check its permissions.`);
  }
}

/** A file's text; undefined if it is gone or cannot be read. */
export function readText(tree: Tree, path: string): string | undefined {
  const bytes = readContent(tree, path);
  return Buffer.isBuffer(bytes) ? textIn(bytes) : undefined;
}

/** As much of a file's text as reads; undefined if it is gone or cannot be opened. */
export function readLegible(tree: Tree, path: string): string | undefined {
  const bytes = readContent(tree, path);
  return Buffer.isBuffer(bytes) ? legibleText(bytes) : undefined;
}
