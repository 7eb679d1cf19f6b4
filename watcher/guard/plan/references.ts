import { posix } from 'node:path';
import { isReleased, type LedgerRecord } from '../../../schemas/model/record.ts';
import { foldCase } from '../../../schemas/model/text.ts';
import { danglingMark, isDangling } from '../../../schemas/rules/fields.ts';
import { closeness, percentDecoded } from '../../markdown/resolve.ts';
import { linkNameOf, samePath, yamlEnding } from '../../tree/paths.ts';
import type { View } from './view.ts';

/** What a reference in a file or an argument stands for. */
export type Resolution = { id: string } | { draft: string } | { choices: string[] };

/** What a wikilink or a Markdown link names. */
export function targetOf(spelling: string): string {
  // Obsidian writes a Markdown link where wikilinks are turned off.
  const destination = /^\[.*\]\(<?([^#>]*).*\)$/s.exec(spelling)?.[1];
  if (destination !== undefined) return percentDecoded(destination);
  const inner = /^\[\[(.*)\]\]$/s.exec(spelling)?.[1];
  return (inner === undefined ? spelling : (inner.split(/\\?[|#]/)[0] ?? '')).trim();
}

function choose(candidates: { resolution: Resolution; label: string; score: number }[]): Resolution | undefined {
  const best = Math.max(0, ...candidates.map(({ score }) => score));
  const winners = candidates.filter(({ score }) => score === best && best > 0);
  return winners.length > 1 ? { choices: winners.map(({ label }) => label) } : winners[0]?.resolution;
}

/**
 * Resolves an id, a key, a wikilink, a path or a title. A name that one of the `held` records has ever had means that
 * record, so a spelling that nobody touched keeps its meaning through renames and new namesakes.
 */
export function resolveReference(spelling: string, from: string, held: readonly string[], view: View): Resolution {
  if (held.includes(danglingMark + spelling)) return { id: danglingMark + spelling };
  const target = targetOf(spelling);
  const resolution = resolveTarget(target, from, held, view);
  // Among YAML files, as among notes, a name needs no extension.
  const ending = yamlEnding.exec(from)?.[0];
  return ending && 'choices' in resolution && resolution.choices.length === 0
    ? resolveTarget(target + ending, from, held, view)
    : resolution;
}

/** Stays the same for as long as these references stand for the same things, here and in the ledger. */
export function meaningOf(spellings: readonly string[], from: string, view: View): string {
  return JSON.stringify(spellings.map((one) => [resolveReference(one, from, [], view), view.mirror.lookUp(one)?.id]));
}

/** The records with this key, or failing that with the same one under another of their type's prefixes. */
function recordsKeyed(key: string, { mirror, scope }: View): LedgerRecord[] {
  const exact = mirror.recordsWithKey(key);
  if (exact.length > 0) return exact;
  return Object.values(scope.rules.types).flatMap(({ key_prefixes: prefixes = [] }) => {
    const used = prefixes.find((prefix) => foldCase(key).startsWith(foldCase(prefix)));
    return used === undefined
      ? []
      : prefixes.flatMap((prefix) => mirror.recordsWithKey(prefix + key.slice(used.length)));
  });
}

function resolveTarget(target: string, from: string, held: readonly string[], view: View): Resolution {
  const { mirror } = view;
  if (mirror.record(target)) return { id: target };
  const keyed = recordsKeyed(target, view);
  const namesakes = [...mirror.namesakes(linkNameOf(target)), ...mirror.namesakes(foldCase(target))];
  const local = view.files.named(linkNameOf(target)).filter(({ path }) => closeness(target, from, path) > 0);
  const idOf = (file: (typeof local)[number]): string | undefined =>
    mirror.record(file.stamp ?? '')?.id ??
    mirror.recordsAt(file.path).find(({ path }) => samePath(path, file.path))?.id;

  const everNamed = [
    ...keyed.map(({ id }) => id),
    ...local.map(idOf),
    ...namesakes.filter(({ path }) => path === '' || closeness(target, from, path) > 0).map(({ id }) => id),
  ];
  const kept = [...new Set(held)].filter((id) => everNamed.includes(id));
  if (kept.length === 1 && kept[0]) return { id: kept[0] };
  if (keyed[0]) return { id: keyed[0].id };

  const records = [...new Set(namesakes.map(({ id }) => id))]
    .flatMap((id) => mirror.record(id) ?? [])
    .filter((record) => !isReleased(record));
  const scored = (score: (record: LedgerRecord) => number): Parameters<typeof choose>[0] =>
    records.map((record) => ({
      resolution: { id: record.id },
      label: record.id,
      score: score(record) * (record.archived ? 0.1 : 1),
    }));
  const files = local.map((file) => {
    const id = idOf(file);
    // A plain note of the same name loses to a record or a draft of one.
    const weight = id || view.scope.typeOf(file.path) ? 1 : 0.1;
    return {
      resolution: id ? { id } : { draft: file.path },
      label: file.path,
      score: closeness(target, from, file.path) * weight,
    };
  });
  return (
    choose(files) ??
    choose(scored(({ path }) => (path ? closeness(target, from, path) : 0))) ??
    choose(scored(({ title }) => Number(foldCase(title) === foldCase(target)))) ?? { choices: kept }
  );
}

/** How a file names a record: by its key, else by a wikilink that means no other, else by its id. */
export function spellReference(id: string, from: string, view: View): string {
  if (isDangling(id)) return id.slice(danglingMark.length);
  const record = view.mirror.record(id);
  const path = (view.bindings.of(id)?.path ?? record?.path)?.replace(/\.md$/, '');
  const spellings = [
    record?.key,
    yamlEnding.test(from) && posix.basename(path ?? '').replace(yamlEnding, ''),
    path && `[[${posix.basename(path)}]]`,
    path && `[[${path}]]`,
  ];
  const meansIt = (spelling: string): boolean => {
    const resolution = resolveReference(spelling, from, [], view);
    return 'id' in resolution && resolution.id === id;
  };
  return spellings.find((spelling): spelling is string => Boolean(spelling) && meansIt(spelling || '')) ?? id;
}
