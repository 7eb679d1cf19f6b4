// Governed values that have changed since a commit, under a stamp that has not.
import { configFileName } from '../../../schemas/model/config.ts';
import { faultOf, type Notice } from '../../../schemas/model/notice.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import { isBlank } from '../../../schemas/rules/fields.ts';
import { formatOf } from '../../formats/formats.ts';
import { readCommitTree } from '../../git/index-tree.ts';
import type { Checkout } from '../../git/repository.ts';
import { parseConfigBytes } from '../../place/config.ts';
import { Scope } from '../../tree/scope.ts';
import type { Tree } from '../../tree/tree.ts';
import { FileValues } from '../plan/values.ts';
import { type Census, type Member, withCensus } from './census.ts';

/** A commit to compare with. The files grew out of one that `isAncestor`, so they have no older version of any. */
export interface Base {
  commit: string;
  isAncestor: boolean;
}

const shown = (raw: unknown): string => (isBlank(raw) ? 'empty' : quoted(raw));

function compare(then: Census, now: Census, { commit, isAncestor }: Base): Notice[] {
  const stampedIn = ({ members }: Census): Map<string | undefined, Member> =>
    new Map(members.toReversed().map((member) => [member.reading.stamp.id, member]));
  const [earlier, later] = [stampedIn(then), stampedIn(now)];
  const byPath = new Map(now.seen.map(({ path, document }) => [path, document?.reading]));
  // A spelling keeps its meaning when its target is renamed.
  for (const { record } of earlier.values()) if (record) now.learn(record);
  return [...earlier].flatMap(([id, { path: former, reading: old, type }]) => {
    if (id === undefined || !then.view.scope.layerOf(former)) return [];
    // A file is followed by its stamp. If that is nowhere, it is the file at the same path, unless that is another record's.
    const resident = byPath.get(former)?.stamp.id;
    const path = resident === id ? former : (later.get(id)?.path ?? former);
    const reading = byPath.get(path);
    if (!reading || reading.fault(type.governed.keys())) return [];
    const isStamped = reading.stamp.id === id && reading.stamp.rev !== undefined;
    const isOthers = resident !== undefined && reading.stamp.id !== id && earlier.has(resident);
    if (isStamped ? Number(reading.stamp.rev) !== Number(old.stamp.rev) : !isAncestor || isOthers) return [];
    const keys = new FileValues(path, reading, now.view).changesSince(type, new FileValues(former, old, then.view));
    if (keys.length === 0) return [];
    const changes = keys.map(
      (key) => `${key} was ${shown(old.cell(key)?.raw)} and is ${shown(reading.cell(key)?.raw)}`,
    );
    const stamp = isStamped ? `it still shows revision ${old.stamp.rev}` : 'its stamp is gone';
    const message = `Since ${commit.slice(0, 7)}, ${listOf(changes, 'and')}, but ${stamp}. Only an operation on ${id} changes that. Put it back as it was, and ask for the operation.`;
    return [{ path, ...faultOf('direct_edit', message, { ...reading.cell(keys[0] ?? ''), about: keys.join() }) }];
  });
}

/** Both sides are read under the base's own gradline.yaml, so that a change cannot take a file or a field out of sight. */
export async function findChanged(
  checkout: Pick<Checkout, 'root' | 'repository'>,
  tree: Tree,
  present: Scope,
  base: Base,
): Promise<Notice[]> {
  const old = await readCommitTree(checkout, base.commit, (path) => formatOf(path) !== undefined);
  const config = attempt(() => parseConfigBytes(old.read(configFileName) ?? Buffer.alloc(0)));
  const scope = config instanceof Problem ? present : new Scope(config.settings, config.rules);
  return withCensus(old, scope, [], (then) => {
    const paths = then.members.map(({ path }) => path);
    return withCensus(tree, scope, paths, async (now) => compare(then, now, base));
  });
}
