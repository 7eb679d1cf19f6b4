import { posix } from 'node:path';
import type { InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { pageCalls, Rendered } from '../../../schemas/api/page-calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { ownKeys } from '../../../schemas/model/record.ts';
import { headOf } from '../../formats/head.ts';
import { backlinksOf, type Doc, docAt, Resolver } from '../../index/graph.ts';
import type { Link } from '../../markdown/extracts.ts';
import { wikilink } from '../../markdown/links.ts';
import { render } from '../../markdown/render.ts';
import { encodeDestination, relativePath } from '../../markdown/resolve.ts';
import type { Database } from '../../system/database.ts';
import { decode, legibleText } from '../../system/encoding.ts';
import { folderOf, isMarkdown, stemOf } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';

import { shownBytes } from '../records/naming.ts';

type Page = OutputOf<'page'>;

/** More than this cannot be told apart in a small picture. */
const maxNeighbours = 14;
const maxBacklinks = 200;

/** A note, the notes next to it, and the links among them all. */
function graphAround(db: Database, doc: Doc): Page['graph'] {
  const neighbours = db.all<Doc>(
    `SELECT id, path, title FROM docs WHERE hash IS NOT NULL AND id != @id AND id IN (
       SELECT * FROM (SELECT resolved FROM links WHERE source = @id LIMIT @limit) UNION SELECT * FROM (SELECT source FROM links WHERE resolved = @id LIMIT @limit)
     ) ORDER BY path LIMIT @limit`,
    { id: doc.id, limit: maxNeighbours },
  );
  const ids = [doc, ...neighbours].map(({ id }) => id);
  const edges = ids.flatMap((id, from) =>
    db
      .column<number>('SELECT DISTINCT resolved FROM links WHERE source = ?', id)
      .flatMap((to): [number, number][] => (to !== id && ids.includes(to) ? [[from, ids.indexOf(to)]] : [])),
  );
  return { nodes: [doc, ...neighbours].map(({ path, title }) => ({ path, title })), edges };
}

/** A frontmatter value as text, with its wikilinks as links. */
function propertyOf(raw: unknown, resolve: (link: Link) => string | undefined): Rendered[] {
  const textOf = (value: unknown): string =>
    typeof value === 'object'
      ? Object.values(value ?? {})
          .map(textOf)
          .join(', ')
      : String(value ?? '');
  return textOf(raw)
    .split(/\[\[([^[\]]+)\]\]/)
    .map((part, at) => {
      if (at % 2 === 0) return part;
      const link = wikilink(part, 0, 1);
      const path = resolve(link);
      return {
        tag: 'a',
        props: { dataTarget: link.target, dataAnchor: link.anchor, ...(path && { dataPath: path }) },
        children: [part.split('|').at(-1) ?? ''],
      };
    });
}

/** A catalog that names paths as plain text can still be clicked through here. Its titles have their backticks escaped. */
const withLinks = (text: string, from: string): string =>
  text.replace(
    /(?<= )`([^`\n]+)`/g,
    (code, path: string) => `[${code}](${encodeDestination(relativePath(from, path))})`,
  );

/** The part of the Workspace service that shows files to a browser. */
export class PageService implements Service<typeof pageCalls> {
  constructor(private readonly workspace: Workspace) {}

  page(input: InputOf<'page'>): Promise<Page> {
    const { scope, state } = this.workspace;
    const path = input.path ?? `${scope.settings.layers.catalog}/index.md`;
    return this.workspace.readIndex(({ db }) => {
      const bytes = shownBytes(this.workspace, path);
      const decoded = decode(bytes);
      const text = 'text' in decoded ? decoded.text : isMarkdown(path) ? legibleText(bytes) : '';
      if ('kind' in decoded && text === '')
        throw new Problem('unreadable', `${path}: ${decoded.message}`, 'Open it in an editor.');
      const doc = docAt(db, path);
      const resolver = new Resolver(db);
      const resolve = ({ target }: Link): string | undefined => {
        const beside = posix.join(folderOf(path), target);
        // The catalog's pages link to each other, and are not in the index.
        return target === ''
          ? path
          : scope.layerOf(beside) === 'catalog' && state.files.present(beside)
            ? beside
            : resolver.resolve(target, path).matches[0]?.path;
      };
      const { keys, bodyStart } = headOf(isMarkdown(path) ? text : '');
      const hidden: string[] = ['title', ownKeys.id, ownKeys.rev];
      return {
        path,
        title: doc?.hash ? doc.title : scope.layerOf(path) === 'catalog' ? 'Catalog' : stemOf(path),
        record: state.bindings.idAt(path) ?? null,
        properties: keys
          .names()
          .filter((key) => !hidden.includes(key))
          .map((key) => [key, propertyOf(keys.cell(key)?.raw, resolve)]),
        body: isMarkdown(path)
          ? render(scope.layerOf(path) === 'catalog' ? withLinks(text, path) : text.slice(bodyStart), resolve)
          : [{ tag: 'pre', props: {}, children: [text] }],
        backlinks: doc ? backlinksOf(db, doc.id).slice(0, maxBacklinks) : [],
        graph: doc?.hash ? graphAround(db, doc) : { nodes: [], edges: [] },
      };
    });
  }

  async attachment({ path }: InputOf<'attachment'>): Promise<OutputOf<'attachment'>> {
    return { path, content: shownBytes(this.workspace, path).toString('base64') };
  }

  async changes({ after, wait_ms }: InputOf<'changes'>): Promise<OutputOf<'changes'>> {
    const { pulse } = this.workspace;
    await pulse.after(after, wait_ms);
    return { count: pulse.count };
  }
}
