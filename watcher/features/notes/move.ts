import { posix } from 'node:path';
import { pushTo } from '../../../schemas/model/collections.ts';
import type { Write } from '../../change.ts';
import { applyEdits, type Edit } from '../../formats/yaml-splice.ts';
import { Destinations } from '../../index/destinations.ts';
import { docAt } from '../../index/graph.ts';
import type { Link } from '../../markdown/extracts.ts';
import { readNote } from '../../markdown/note.ts';
import { bestMatches, closeness, encodeDestination, isRelative, relativePath } from '../../markdown/resolve.ts';
import type { Database } from '../../system/database.ts';
import { decode } from '../../system/encoding.ts';
import { slicer } from '../../system/slices.ts';
import { folderOf, isMarkdown, isWithin, linkNameOf } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';

export interface MovePlan {
  writes: Write[];
  links: number;
  /** Notes with a link that could not be rewritten. */
  skipped: string[];
}

/** What every link should say once `from` has become `to`. */
class Relinker {
  private readonly destinations: Destinations;
  private readonly arrivals = new Map<string, { path: string }[]>();

  constructor(
    db: Database,
    workspace: Workspace,
    private readonly from: string,
    private readonly to: string,
    moving: readonly string[],
  ) {
    this.destinations = new Destinations(db, workspace.tree);
    for (const path of moving.map(this.after)) pushTo(this.arrivals, linkNameOf(path), { path });
  }

  readonly after = (path: string): string =>
    isWithin(this.from, path) ? this.to + path.slice(this.from.length) : path;

  private matchesAfter(target: string, source: string): string[] {
    const name = linkNameOf(target);
    const staying = this.destinations.filesNamed(name).filter(({ path }) => !isWithin(this.from, path));
    return bestMatches(target, source, [...staying, ...(this.arrivals.get(name) ?? [])]).map(({ path }) => path);
  }

  /** The new target in the style of the old one, or undefined if the old one still does. */
  respell({ target, style }: Link, source: string): string | undefined {
    const { matches, isByAlias } = this.destinations.resolve(target, source);
    const beside = posix.join(folderOf(source), target);
    // A relative link to a file that is missing still says where that file would be.
    const meant = matches[0]?.path ?? (isRelative(target) ? beside : undefined);
    if (meant === undefined || isByAlias) return undefined;
    const [newSource, newPath] = [this.after(source), this.after(meant)];
    const spelled = (path: string): string =>
      isMarkdown(target) || !isMarkdown(path) ? path : path.replace(/\.\w+$/, '');
    const means = (spelling: string): boolean => {
      const found = this.matchesAfter(spelling, newSource);
      return found[0] === newPath && (found.length === 1 || (spelling === target && matches.length > 1));
    };

    // GitHub and VS Code follow a Markdown link only from its own folder, so one that worked that way must still.
    if (
      isRelative(target) ||
      (style === 'markdown' && closeness(`./${target}`, source, meant) > 0) ||
      meant === beside.replace(/\/$/, '')
    ) {
      const relative = spelled(relativePath(newSource, newPath)) + (target.endsWith('/') ? '/' : '');
      const isStillRight =
        closeness(`./${target}`, newSource, newPath) > 0 &&
        (isRelative(target) || means(target) || matches[0]?.id === 0);
      const needsDot = !relative.startsWith('../') && (isRelative(target) || style === 'wiki' || !means(relative));
      if (isStillRight || (style === 'wiki' && means(target))) return undefined;
      if (style === 'markdown' || isRelative(target)) return needsDot ? `./${relative}` : relative;
    }
    if (means(target)) return undefined;
    const name = spelled(posix.basename(newPath));
    return !target.includes('/') && means(name) ? name : `${target.startsWith('/') ? '/' : ''}${spelled(newPath)}`;
  }
}

/** A target as it must be written where the old one stood; undefined if it cannot be. */
function written(text: string, link: Link, target: string, bodyStart: number): string | undefined {
  if (link.style === 'markdown')
    return text.charAt(link.start - 1) === '<'
      ? target.replace(/[%#?<>\\]/g, encodeDestination)
      : encodeDestination(target);
  if (/[[\]#|^\r\n]/.test(target)) return undefined;
  if (link.start >= bodyStart) return target;
  // In frontmatter the link stands inside YAML's quotes, or outside any.
  const quote = /(["'])(?:(?!\1).)*$/.exec(
    text.slice(text.lastIndexOf('\n', link.start) + 1, link.start).replace(/"[^"]*"|'[^']*'/g, ''),
  )?.[1];
  if (quote) return quote === '"' ? target.replace(/["\\]/g, '\\$&') : target.replaceAll("'", "''");
  return text.slice(link.start - 2, link.start) === '[[' || !/: |[,{}]|^[^\p{L}\p{N}.]/u.test(target)
    ? target
    : undefined;
}

/** The rewrites that keep every link meaning the file that it means now. The index must be current. */
export async function planMove(db: Database, workspace: Workspace, from: string, to: string): Promise<MovePlan> {
  const { tree, scope } = workspace;
  const moving = [...tree.list(from, () => false)].map(([path]) => path);
  const relinker = new Relinker(db, workspace, from, to, moving);
  // Besides the notes that move: those that name a file which moves, and those whose link the newcomer could capture.
  const names = new Set([from, ...moving].flatMap((path) => [path, relinker.after(path)]).map(linkNameOf));
  const linking = [...names].flatMap((name) =>
    db.column<string>('SELECT path FROM links JOIN docs ON id = source WHERE links.name = ?', name),
  );
  const plan: MovePlan = { writes: [], links: 0, skipped: [] };
  const pause = slicer();
  for (const path of new Set([...moving, ...linking])) {
    const doc = docAt(db, path);
    const bytes = doc?.hash ? tree.read(path) : undefined;
    const decoded = bytes && decode(bytes);
    if (!bytes || !decoded || !('text' in decoded)) continue;
    const note = readNote(decoded.text, scope.settings.keys, doc?.layer !== 'raw');
    const edits: Edit[] = [];
    for (const link of note.links) {
      const target = link.target === '' ? undefined : relinker.respell(link, path);
      const text =
        target === undefined || link.end === link.start
          ? undefined
          : written(decoded.text, link, target, note.bodyStart);
      if (text !== undefined) edits.push({ start: link.start, end: link.end, text });
      else if (target !== undefined && !plan.skipped.includes(relinker.after(path)))
        plan.skipped.push(relinker.after(path));
    }
    if (edits.length > 0 && tree.stat(path)?.isReadOnly) plan.skipped.push(relinker.after(path));
    else if (edits.length > 0) {
      plan.links += edits.length;
      plan.writes.push({
        path: relinker.after(path),
        before: bytes,
        after: decoded.encode(applyEdits(decoded.text, edits)),
      });
    }
    await pause();
  }
  return plan;
}
