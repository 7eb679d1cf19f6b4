import picomatch from 'picomatch';
import { faultOf } from '../../schemas/model/notice.ts';
import type { NoticeBoard } from '../state/notices.ts';
import type { Scope } from '../tree/scope.ts';
import type { WorkTree } from '../tree/tree.ts';

/** Keeps a notice on each folder of a type that Git ignores: its files are never read, and nothing else would say so. */
export function noteIgnoredTypes(tree: WorkTree, { rules }: Scope, notices: NoticeBoard): void {
  const ignored = new Map<string, string>();
  for (const [name, { files }] of Object.entries(rules.types)) {
    for (const { base, negated } of files.map((glob) => picomatch.scan(glob)))
      if (!negated && tree.isFolder(base) && tree.excludes(base, true)) ignored.set(base, name);
  }
  for (const { subject } of notices.from('ignored'))
    if (!ignored.has(subject)) notices.set('ignored', subject, undefined);
  for (const [path, name] of ignored) {
    const message = `Git ignores this folder, or it is hidden or another repository, so no ${name} in it graduates. Take it out of .gitignore, or give the type other files.`;
    notices.set('ignored', path, faultOf('ignored_folder', message));
  }
}
