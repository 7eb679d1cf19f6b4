// The catalog's lines. They follow from the files' content alone: no times, live states or notices.
import { pushTo } from '../../../schemas/model/collections.ts';
import { countOf, foldCase, oneLine } from '../../../schemas/model/text.ts';
import { encodeDestination, relativePath } from '../../markdown/resolve.ts';
import type { Database } from '../../system/database.ts';
import { byText, isMarkdown, isPageName, isWithin, stemOf } from '../../tree/paths.ts';
import type { Scope } from '../../tree/scope.ts';
import type { Doc } from '../graph.ts';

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

type Listed = Doc & { backlinks: number };
type Wanting = { path: string; target: string };

const maxExamples = 5;

/** Most titles and summaries need no escaping, and this shows it quickly. */
const isHarmless = /^[A-Za-z\u4e00-\u9fff][A-Za-z0-9 ,.:;'"!?()…、。，\u4e00-\u9fff-]*$/;

/** Text that stays text in CommonMark, GitHub's Markdown and Obsidian's. */
export function plain(text: string): string {
  if (text.length <= 200 && isHarmless.test(text) && !text.includes('  ')) return text.trimEnd();
  return oneLine(text, 200)
    .replace(
      /[\\`*[\]<>#|$~^]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|[%=](?=[%=])|(?<=[%=])[%=]|^[-+]/gu,
      '\\$&',
    )
    .replace(/^(\d+)([.)])/, '$1\\$2');
}

/** Makes lines from the index. */
export class LineMaker {
  private readonly up: string;

  constructor(
    private readonly db: Database,
    private readonly scope: Scope,
  ) {
    this.up = `${relativePath(`${scope.settings.layers.catalog}/index.md`, '')}/`;
  }

  private link(title: string, path: string): string {
    return `[${plain(title) || 'Untitled'}](${this.up}${encodeDestination(path)})`;
  }

  private examples(paths: readonly string[], count: number): string {
    return paths.map((path) => this.link(stemOf(path), path)).join(', ') + (count > paths.length ? ', …' : '');
  }

  /** A page's kind: from its frontmatter, else the folder that it is in. */
  private kindOf({ kind, path }: Doc): string {
    const layer = this.scope.settings.layers.compiled.find((folder) => isWithin(folder, path));
    const [folder = '', ...below] = path.slice(layer ? layer.length + 1 : 0).split('/');
    return kind || (below.length > 0 ? folder : 'Other');
  }

  private isLinkedFrom(id: number, layer: string): boolean {
    return (
      this.db.get(
        'SELECT 1 FROM links JOIN docs ON id = source WHERE resolved = ? AND layer = ? LIMIT 1',
        id,
        layer,
      ) !== undefined
    );
  }

  /** The lines of these files; none for one that is gone, or is not listed. */
  forDocs(ids: readonly number[]): Map<number, CatalogLine | undefined> {
    const docs = this.db.all<Listed>(
      `SELECT id, path, layer, title, summary, kind,
         iif(layer = 'compiled', (SELECT count(DISTINCT source) FROM links WHERE resolved = id AND source != id), 0) AS backlinks
       FROM docs WHERE id IN (SELECT value FROM json_each(?))`,
      JSON.stringify(ids),
    );
    return new Map(docs.map((doc) => [doc.id, this.forDoc(doc)]));
  }

  private forDoc(doc: Listed): CatalogLine | undefined {
    const { id, path, layer, title, summary } = doc;
    if (!layer || layer === 'catalog') return undefined;
    // What a clipping embeds is part of it, not a source of its own.
    const isListed = isMarkdown(path)
      ? layer !== 'support' || path.includes('/')
      : layer === 'raw' && !this.isLinkedFrom(id, 'raw');
    if (!isListed) return undefined;
    let group = '';
    let tail = '';
    if (layer === 'compiled') {
      [group, tail] = [this.kindOf(doc), ` (${countOf(doc.backlinks, 'backlink')})`];
    } else if (layer === 'raw') {
      [group, tail] = this.isLinkedFrom(id, 'compiled')
        ? ['Compiled', '']
        : ['Not compiled yet', ' (not compiled yet)'];
    } else if (layer === 'records') group = this.scope.typeOf(path)?.name ?? '';
    // `type: concept` and the folder `concepts` are one kind. What awaits compiling comes first.
    const order = layer === 'raw' ? String(Number(tail === '')) : foldCase(group).replace(/(?<=..)s$/, '');
    const text = `- ${this.link(title, path)}${summary ? `: ${plain(summary)}` : ''}${tail}`;
    return { section: layer, group, key: `${order}\0${foldCase(title)}\0${path}`, label: title, text };
  }

  forTag(tag: string): CatalogLine | undefined {
    const [count = 0] = this.db.column<number>('SELECT count(*) FROM tags WHERE tag = ?', tag);
    const paths = this.db.column<string>(
      'SELECT path FROM tags JOIN docs ON id = doc WHERE tag = ? ORDER BY path LIMIT ?',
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

  /** The lines of these link names; none for one that no note wants. */
  forWanted(names: readonly string[]): Map<string, CatalogLine | undefined> {
    const sql = `SELECT value, docs.path, target FROM json_each(?) CROSS JOIN links ON links.name = value CROSS JOIN docs ON docs.id = source
      WHERE +resolved IS NULL`;
    const byName = new Map<string, Wanting[]>();
    for (const [name, path, target] of this.db.rows<[string, string, string]>(sql, JSON.stringify(names)))
      pushTo(byName, name, { path, target });
    return new Map(names.map((name) => [name, this.forName(name, byName.get(name) ?? [])]));
  }

  private forName(name: string, links: readonly Wanting[]): CatalogLine | undefined {
    const wanting = links
      .filter(({ target }) => isPageName(target))
      .sort((a, b) => byText(a.path, b.path) || byText(a.target, b.target))
      .filter(({ path }, at, sorted) => path !== sorted[at - 1]?.path);
    if (!wanting[0]) return undefined;
    const label = stemOf(wanting[0].target);
    const examples = this.examples(
      wanting.slice(0, maxExamples).map(({ path }) => path),
      wanting.length,
    );
    return {
      section: 'wanted',
      group: '',
      key: `\0${name}`,
      label,
      text: `- ${plain(label)} (wanted by ${wanting.length}): ${examples}`,
    };
  }
}
