// What to compile next, most useful first.
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { pushTo } from '../../../schemas/model/collections.ts';
import { asProblem } from '../../../schemas/model/problem.ts';
import { command, remedyOf, say, worded } from '../../../schemas/model/remedy.ts';
import { countOf, foldWord, listOf, oneLine, quoted } from '../../../schemas/model/text.ts';
import { readContent } from '../../formats/content.ts';
import { bodyStartOf } from '../../formats/head.ts';
import { fileLog } from '../../git/log.ts';
import type { Doc } from '../../index/graph.ts';
import type { Database } from '../../system/database.ts';
import type { Workspace } from '../../workspace.ts';
import { comparable, differenceOf } from '../history/differences.ts';
import { contentAt } from '../history/versions.ts';
import { countedPage, filterOf, noteFindings, staleFinding } from './lint.ts';
import { staleSources } from './staleness.ts';

type Item = OutputOf<'worklist'>['items'][number];

const maxPatchCharacters = 2000;

/** What a clipping embeds is part of it, and no source of its own. */
function uncompiled(db: Database): Item[] {
  const sql = `SELECT path, title FROM docs raw WHERE layer = 'raw' AND NOT EXISTS (SELECT 1 FROM citations WHERE cited = raw.id)
    AND (hash IS NOT NULL OR NOT EXISTS (SELECT 1 FROM links JOIN docs ON id = source WHERE resolved = raw.id AND layer = 'raw')) ORDER BY path`;
  return db.all<Doc>(sql).map(({ path, title }) => ({
    path,
    line: 1,
    code: 'uncompiled',
    message: `No compiled page cites ${quoted(title)}. Put what it teaches into pages, and link to it from them.`,
  }));
}

/** Every folder may have its own first page. */
function sameTitles(db: Database): Item[] {
  const titles = new Map<string, Doc[]>();
  const sql = "SELECT path, title FROM docs WHERE layer = 'compiled' AND hash IS NOT NULL ORDER BY length(path), path";
  for (const doc of db.all<Doc>(sql))
    if (!/^(_?index|readme)$/i.test(doc.title)) pushTo(titles, foldWord(doc.title), doc);
  return [...titles.values()].flatMap(([first, ...others]) =>
    others.map(({ path, title }): Item => {
      const phrase = say`${first?.path ?? ''} has the title ${quoted(title)} too. Give one another title, or fold them into one with ${command('mv', path, first?.path ?? '', '--merge')}.`;
      return { path, line: 1, code: 'same_title', message: worded(phrase), remedy: remedyOf(phrase) };
    }),
  );
}

/** Adds what has changed in the source since a commit, or else in the source's own last change. */
async function withChange(workspace: Workspace, item: Item, since: string | undefined): Promise<Item> {
  const { source = '' } = item;
  const commit = since ?? (await fileLog(workspace.place, source, { count: 2 }).catch(() => []))[1]?.commit;
  const before = commit && (await contentAt(workspace, source, commit).catch(asProblem));
  const now = readContent(workspace.tree, source);
  if (!Buffer.isBuffer(before) || !Buffer.isBuffer(now)) return item;
  const [old, present] = [before, now].map(comparable).map((text) => text?.slice(bodyStartOf(text)));
  const { added = [], removed = [], patch } = differenceOf(old, present) ?? {};
  if (!patch) return { ...item, since: commit };
  const counts = listOf([`${countOf(added.length, 'line')} added`, `${removed.length} removed`], 'and');
  const sample = [...added, ...removed].find((line) => line.trim() !== '');
  const change = `${counts} in it${sample ? `, such as ${JSON.stringify(oneLine(sample, 120))}` : ''}. `;
  const remedy = item.remedy && { ...item.remedy, parts: [...item.remedy.parts, ` ${change.trim()}`] };
  const cut = patch.length > maxPatchCharacters ? `${patch.slice(0, maxPatchCharacters).toWellFormed()}…` : patch;
  return { ...item, message: `${item.message} ${change.trim()}`, remedy, since: commit, patch: cut };
}

export async function worklist(
  db: Database,
  workspace: Workspace,
  input: InputOf<'worklist'>,
): Promise<OutputOf<'worklist'>> {
  const stale = await staleSources(db, workspace);
  const findings = await noteFindings(db, workspace);
  const coded = (wanted: 'broken_link' | 'wanted_page'): Item[] =>
    findings.flatMap((finding) => (finding.code === wanted ? [{ ...finding, code: wanted }] : []));
  const all: Item[] = [
    ...uncompiled(db),
    ...stale.map((one): Item => ({ ...staleFinding(one), code: 'stale_source', since: one.since })),
    // A slip is mended in a moment.
    ...coded('broken_link').sort((a, b) => Number(!a.nearest) - Number(!b.nearest)),
    ...coded('wanted_page').sort((a, b) => (b.wanted_by ?? 0) - (a.wanted_by ?? 0)),
    ...sameTitles(db),
  ];
  const page = countedPage(all.filter(filterOf(workspace, input)), input);
  const items: Item[] = [];
  for (const item of page.items) items.push(item.source ? await withChange(workspace, item, item.since) : item);
  return { ...page, items };
}
