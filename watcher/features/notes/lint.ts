import type { Finding } from '../../../schemas/api/knowledge-calls.ts';
import { pushTo } from '../../../schemas/model/collections.ts';
import { countOf, listOf, quoted } from '../../../schemas/model/text.ts';
import { readLegible } from '../../formats/content.ts';
import { Destinations } from '../../index/destinations.ts';
import { type Details, type Doc, detailsOf } from '../../index/graph.ts';
import { hasAnchor } from '../../markdown/anchors.ts';
import { boardLinks, isBoard } from '../../markdown/boards.ts';
import type { Database } from '../../system/database.ts';
import { slicer } from '../../system/slices.ts';
import { byText, isPageName, linkNameOf, stemOf } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { changedAfter } from './staleness.ts';

type LinkFinding = Finding & { target: string };

function* linkFindings(
  db: Database,
  destinations: Destinations,
  doc: Doc,
  links: Details['links'],
): Generator<LinkFinding> {
  const { path } = doc;
  for (const [target, anchor, style, line] of links) {
    const finding = (code: Finding['code'], message: string): LinkFinding => ({ path, line, target, code, message });
    const { matches, isByAlias } =
      target === '' ? { matches: [doc], isByAlias: false } : destinations.resolve(target, path, style);
    const [match] = matches;
    if (!match) {
      yield finding('broken_link', `No file answers to ${quoted(target)}. Create it, or correct the link.`);
      continue;
    }
    if (matches.length > 1) {
      const message = `${quoted(target)} could be ${listOf(matches.slice(0, 4).map((file) => file.path))}; the first is taken. Give more of its path.`;
      yield finding('ambiguous_link', message);
    }
    if (isByAlias) {
      const message = `${quoted(target)} is only an alias of ${match.path}, so Obsidian will not follow it. Write [[${stemOf(match.path)}|${target}]].`;
      yield finding('alias_link', message);
    }
    const outline = anchor === '' ? undefined : detailsOf(db, match.id);
    if (outline && !hasAnchor(outline, { anchor, style })) {
      const what = anchor.startsWith('^') ? 'block' : 'heading';
      yield finding(`missing_${what}`, `${match.path} has no ${what} ${quoted(anchor)}. Add it, or correct the link.`);
    }
  }
}

function boardDetails({ tree }: Workspace, path: string): Pick<Details, 'flaws' | 'links'> {
  const links = boardLinks(path, readLegible(tree, path) ?? '');
  return { flaws: [], links: links.map(({ target, anchor, style, line }) => [target, anchor, style, line]) };
}

function orphans(db: Database): Finding[] {
  const sql =
    "SELECT path FROM docs WHERE layer = 'compiled' AND hash IS NOT NULL AND NOT EXISTS (SELECT 1 FROM links WHERE resolved = id AND source != id)";
  return db.column<string>(sql).map((path) => ({
    path,
    line: 1,
    code: 'orphan',
    message: 'No other note links to this page. Link it from one that is related.',
  }));
}

async function staleSources(db: Database, workspace: Workspace): Promise<Finding[]> {
  const citations = db.all<{ path: string; line: number; cited: string }>(
    `SELECT page.path, min(line) AS line, raw.path AS cited FROM docs raw JOIN links ON resolved = raw.id JOIN docs page ON page.id = source
     WHERE raw.layer = 'raw' AND page.layer = 'compiled' GROUP BY page.id, raw.id`,
  );
  if (citations.length === 0) return [];
  const isLater = await changedAfter(workspace, [...new Set(citations.flatMap(({ path, cited }) => [path, cited]))]);
  return citations
    .filter(({ path, cited }) => isLater(cited, path))
    .map(({ path, line, cited }) => ({
      path,
      line,
      code: 'stale_source',
      message: `${cited} changed after this page last did. Bring the page up to date.`,
    }));
}

/** What is amiss in the notes, by file and line. The index must be current. */
export async function lint(db: Database, workspace: Workspace): Promise<Finding[]> {
  const destinations = new Destinations(db, workspace.tree);
  const findings: Finding[] = [...orphans(db), ...(await staleSources(db, workspace))];
  const wanted = new Map<string, LinkFinding[]>();
  const pause = slicer();
  for (const doc of db.all<Doc>('SELECT id, path FROM docs WHERE layer IS NOT NULL ORDER BY path')) {
    const details = isBoard(doc.path) ? boardDetails(workspace, doc.path) : detailsOf(db, doc.id);
    for (const flaw of details?.flaws ?? []) findings.push({ path: doc.path, ...flaw });
    for (const { target, ...finding } of linkFindings(db, destinations, doc, details?.links ?? [])) {
      findings.push(finding);
      if (finding.code === 'broken_link' && isPageName(target))
        pushTo(wanted, linkNameOf(target), { ...finding, target });
    }
    await pause();
  }
  for (const links of wanted.values()) {
    const [{ path, line, target }] = links as [LinkFinding];
    const message = `A page ${quoted(stemOf(target))} is wanted by ${countOf(new Set(links.map((link) => link.path)).size, 'note')}.`;
    findings.push({ path, line, code: 'wanted_page', message });
  }
  return findings.sort((a, b) => byText(a.path, b.path) || a.line - b.line || byText(a.code, b.code));
}
