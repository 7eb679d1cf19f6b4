import { countOf, foldCase, oneLine } from '../../../schemas/model/text.ts';
import { encodeDestination, relativePath } from '../../markdown/resolve.ts';
import type { Database } from '../../system/database.ts';
import { byText, isMarkdown, isPageName, isWithin, stemOf } from '../../tree/paths.ts';
import type { Scope } from '../../tree/scope.ts';
import type { Doc } from '../graph.ts';
import { isOpen, type Withheld } from './withheld.ts';

export const sectionTitles = {
  compiled: 'Compiled pages',
  raw: 'Raw sources',
  records: 'Records',
  support: 'Reports and memory',
  tags: 'Tags',
  wanted: 'Wanted pages',
} as const;
export type SectionName = keyof typeof sectionTitles;

export interface CatalogLine {
  section: SectionName;
  /** The subheading that it stands under, if any. */
  group: string;
  /** Unique in its section, and what the section is sorted by. Lines of one group begin alike, up to a NUL. */
  key: string;
  /** What a table of contents calls it. */
  label: string;
  text: string;
}

const maxExamples = 5;

/** Text that stays text in CommonMark, GitHub's Markdown and Obsidian's. */
export function plain(text: string): string {
  return oneLine(text, 200)
    .replace(
      /[\\`*[\]<>#|$~^]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|[%=](?=[%=])|(?<=[%=])[%=]|^[-+]/gu,
      '\\$&',
    )
    .replace(/^(\d+)([.)])/, '$1\\$2');
}

/** A title, and the file that it stands for: as a link from the catalog's folder, or as plain text. */
export function mention({ settings }: Scope, title: string, path: string): string {
  const words = plain(title) || 'Untitled';
  if (settings.catalog.links)
    return `[${words}](${encodeDestination(relativePath(`${settings.layers.catalog}/index.md`, path))})`;
  const ticks = '`'.repeat(1 + Math.max(0, ...(path.match(/`+/g) ?? []).map(({ length }) => length)));
  const pad = ticks.length > 1 ? ' ' : '';
  return `${words} ${ticks}${pad}${path.replace(/\p{Cc}/gu, '\ufffd')}${pad}${ticks}`;
}

/** Makes lines from the index. */
export class LineMaker {
  constructor(
    private readonly db: Database,
    private readonly scope: Scope,
  ) {}

  private link(title: string, path: string): string {
    return mention(this.scope, title, path);
  }

  private examples(paths: readonly string[], count: number = paths.length): string {
    const shown = paths.slice(0, maxExamples);
    return shown.map((path) => this.link(stemOf(path), path)).join(', ') + (count > shown.length ? ', …' : '');
  }

  /** A page's kind: from its frontmatter, else the folder that it is in. */
  private kindOf({ kind, path }: Doc): string {
    const layer = this.scope.settings.layers.compiled.find((folder) => isWithin(folder, path));
    const [folder = '', ...below] = path.slice(layer ? layer.length + 1 : 0).split('/');
    return kind || (below.length > 0 ? folder : 'Other');
  }

  private isEmbedded(id: number): boolean {
    const sql = `SELECT 1 FROM links JOIN docs ON id = source WHERE resolved = ? AND layer = 'raw' AND ${isOpen('source')}`;
    return this.db.get(sql, id) !== undefined;
  }

  /** A private note's own address is part of its text. */
  private isCited(id: number, isPrivate: boolean): boolean {
    const byLink = isPrivate ? 'AND page IN (SELECT source FROM links WHERE resolved = @id)' : '';
    return (
      this.db.get(`SELECT 1 FROM citations WHERE cited = @id AND ${isOpen('page')} ${byLink}`, { id }) !== undefined
    );
  }

  /** None for a file that is gone, or is not listed. */
  forDoc(id: number): CatalogLine | undefined {
    const row = this.db.get<Doc & { what: Withheld | null }>(
      'SELECT id, path, layer, title, summary, kind, what FROM docs LEFT JOIN withheld ON doc = id WHERE id = ?',
      id,
    );
    if (!row || row.what === 'all') return undefined;
    const doc = row.what ? { ...row, title: stemOf(row.path), summary: null, kind: null } : row;
    const { path, layer, title, summary } = doc;
    if (!layer || layer === 'catalog' || layer === 'templates') return undefined;
    // What a clipping embeds is part of it, not a source of its own.
    const isListed = isMarkdown(path)
      ? layer !== 'support' || path.includes('/')
      : layer === 'raw' && !this.isEmbedded(id);
    if (!isListed) return undefined;
    let group = '';
    let tail = '';
    if (layer === 'compiled') {
      const sql = `SELECT count(DISTINCT source) FROM links WHERE resolved = ? AND source != resolved AND ${isOpen('source')}`;
      group = this.kindOf(doc);
      // A count would show which links name one of a private note's aliases.
      tail = row.what ? '' : ` (${countOf(this.db.column<number>(sql, id)[0] ?? 0, 'backlink')})`;
    } else if (layer === 'raw') {
      [group, tail] = this.isCited(id, row.what !== null)
        ? ['Compiled', '']
        : ['Not compiled yet', ' (not compiled yet)'];
    } else if (layer === 'records') group = this.scope.typeOf(path)?.name ?? '';
    // `type: concept` and the folder `concepts` are one kind. What awaits compiling comes first.
    const order = layer === 'raw' ? String(Number(tail === '')) : foldCase(group).replace(/(?<=..)s$/, '');
    const text = `- ${this.link(title, path)}${summary ? `: ${plain(summary)}` : ''}${tail}`;
    return { section: layer, group, key: `${order}\0${foldCase(title)}\0${path}`, label: title, text };
  }

  forTag(tag: string): CatalogLine | undefined {
    const [count = 0] = this.db.column<number>(
      `SELECT count(*) FROM tags WHERE tag = ? AND ${isOpen('tags.doc')}`,
      tag,
    );
    const paths = this.db.column<string>(
      `SELECT path FROM tags JOIN docs ON id = doc WHERE tag = ? AND ${isOpen('id')} ORDER BY path LIMIT ?`,
      tag,
      maxExamples,
    );
    return count === 0
      ? undefined
      : {
          section: 'tags',
          group: '',
          key: `\0${tag}`,
          label: tag,
          text: `- ${plain(`#${tag}`)} (${count}): ${this.examples(paths, count)}`,
        };
  }

  /** None for a link name that no note wants. */
  forWanted(name: string): CatalogLine | undefined {
    const sql = `SELECT path, target FROM links CROSS JOIN docs ON id = source WHERE links.name = ? AND +resolved IS NULL AND ${isOpen('source')}`;
    const wanting = this.db
      .all<{ path: string; target: string }>(sql, name)
      .filter(({ target }) => isPageName(target))
      .sort((a, b) => byText(a.path, b.path) || byText(a.target, b.target))
      .filter(({ path }, at, sorted) => path !== sorted[at - 1]?.path);
    if (!wanting[0]) return undefined;
    const label = stemOf(wanting[0].target);
    const examples = this.examples(wanting.map(({ path }) => path));
    return {
      section: 'wanted',
      group: '',
      key: `\0${name}`,
      label,
      text: `- ${plain(label)} (wanted by ${wanting.length}): ${examples}`,
    };
  }
}
