import * as z from 'zod';
import type { Client } from '../../schemas/api/client.ts';
import { lintCodes, searchLayers, workCodes } from '../../schemas/api/knowledge-calls.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { lineAt } from '../../watcher/formats/lines.ts';
import { placeAt } from '../../watcher/place/place.ts';
import { withToolCall } from './remedies.ts';
import { pageCharacters } from './results.ts';
import { type AddTool, adds, cursor, reads } from './tool.ts';

const text = z.string().optional();

function needed(name: string, value: string | undefined): string {
  if (value) return value;
  throw new Problem('bad_request', `That needs ${name}.`, 'Give it, and call again.');
}

/** A code as the call's own schema will check it. */
const asCode = <Code extends string>(_codes: readonly Code[], code: string | undefined): Code | undefined =>
  code as Code;

async function mistakes(client: Client, filters: { path?: string; code?: string }): Promise<object> {
  // Links can be judged without a ledger, and edits cannot.
  const checked = filters.path || filters.code ? { items: [] } : await client.check({}).catch(asProblem);
  const { items, counts } = await client.lint({ ...filters, code: asCode(lintCodes, filters.code) });
  return checked instanceof Problem
    ? { unchecked: `Edits were not checked. ${checked.message}`, counts, items: items.map(withToolCall) }
    : { counts, items: [...checked.items, ...items].map(withToolCall) };
}

export function addNoteTools(tool: AddTool): void {
  tool(
    'search_workspace',
    'Search the notes with words or a question, in any language. items have all the words, and nearest the best of the rest. With tokens, gives the best passages in full, within that budget.',
    reads,
    {
      query: z.string(),
      layer: z.enum(searchLayers).optional(),
      tag: z.string().optional(),
      path: z.string().optional(),
      status: z.string().optional(),
      tokens: z.number().optional(),
      cursor,
    },
    async (client, { query: text, tokens, cursor: from, ...filter }) => {
      if (tokens !== undefined) return client.context({ ...filter, text, tokens });
      const { items, nearest, next } = await client.search({ ...filter, text, cursor: from, limit: 10 });
      const brief = (hits: typeof items): object[] =>
        hits.map(({ path, line, title, heading, snippet }) => ({ path, line, title, heading, snippet }));
      return { items: brief(items), nearest: brief(nearest), next };
    },
  );
  tool(
    'read_note',
    'Read a file by its path or name: all, a heading, or lines such as 10-25; with at, as of a commit. history lists its commits with what each changed; find keeps those that added or removed a text.',
    reads,
    { path: z.string(), heading: text, lines: text, at: text, history: z.boolean().optional(), find: text, cursor },
    async (client, { history, find, cursor: from, ...named }) => {
      if (history || find) {
        const versions = (path: string): Promise<object> =>
          client.history({ path, find, patch: true, cursor: from, limit: 10 });
        // A path comes first, since it may be that of a deleted file.
        return versions(named.path).catch(async (error: unknown) => {
          if (!(error instanceof Problem && error.code === 'not_found')) throw error;
          return versions((await client.readNote({ path: named.path })).path);
        });
      }
      const note = await client.readNote(named);
      const [start, end] = [Number(from ?? 0), Number(from ?? 0) + pageCharacters];
      // The lines are cited, so they are those of this page.
      const lineOf = (offset: number): number => Math.min(note.end_line, note.line + lineAt(note.text, offset) - 1);
      return {
        ...note,
        text: note.text.slice(start, end),
        line: lineOf(start),
        end_line: lineOf(end - 1),
        next: end < note.text.length ? String(end) : null,
      };
    },
  );
  tool(
    'check_notes',
    `A file's links and backlinks; or with no path, direct edits, invalid files and broken links. With worklist, what to compile next: ${workCodes.join(', ')}. code and folder filter either.`,
    reads,
    { path: text, worklist: z.boolean().optional(), code: text, folder: text, cursor },
    async (client, { path, worklist, code, folder, cursor: from }) => {
      if (!worklist) return path === undefined ? mistakes(client, { path: folder, code }) : client.links({ path });
      const page = await client.worklist({
        path: folder ?? path,
        code: asCode(workCodes, code),
        cursor: from,
        limit: 50,
      });
      return { ...page, items: page.items.map(withToolCall) };
    },
  );
  tool(
    'change_notes',
    'ingest {path: a file or folder on this machine; or a name, with text} puts sources into the raw layer, in the folder to. move {path, to} rewrites links; merge folds the page path into to. reviewed {path, source} says that a page still holds. To write a page, use proposal.',
    { ...adds, destructiveHint: true },
    {
      op: z.enum(['ingest', 'move', 'merge', 'reviewed']),
      path: z.string(),
      to: text,
      text,
      source: text,
      charset: text,
    },
    async (client, { op, path, text: content, ...about }) => {
      if (op === 'reviewed') return client.review({ path, source: needed('source', about.source) });
      if (op !== 'ingest')
        return client.move({ from: path, to: needed('to', about.to), merge: op === 'merge' || undefined });
      if (content !== undefined) {
        const name = /\.(md|markdown|te?xt|x?html?|csv|json)$/i.test(path) ? path : `${path}.md`;
        // It is text already, whatever encoding a page declares.
        const charset = /html?$/i.test(name) ? 'utf-8' : undefined;
        return client.ingest({ ...about, name, content: Buffer.from(content).toString('base64'), charset });
      }
      const [{ ingestAll }, { root }] = await Promise.all([
        import('../../watcher/features/notes/ingest/gather.ts'),
        client.status({}),
      ]);
      return ingestAll(client, placeAt(root), root, [path], about);
    },
  );
}
