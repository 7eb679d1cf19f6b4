import { posix } from 'node:path';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { knowledgeCalls } from '../../../schemas/api/knowledge-calls.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { quoted } from '../../../schemas/model/text.ts';
import type { Change } from '../../change.ts';
import { followLedger, reachLedger } from '../../guard/reach.ts';
import { Destinations } from '../../index/destinations.ts';
import { backlinksOf, detailsOf, docAt, Resolver } from '../../index/graph.ts';
import { context as bestPassages } from '../../index/search/context.ts';
import { type Notes, search } from '../../index/search/notes.ts';
import { folderOf, isMarkdown, isWithin, typedFrom, typedPath } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNamed } from '../records/naming.ts';

/** The part of the Workspace service that is about notes. None of it needs a record, or a ledger. */
export class NoteService implements Service<typeof knowledgeCalls> {
  constructor(private readonly workspace: Workspace) {}

  private async searching<T>({ status }: { status?: string }, work: (notes: Notes) => T | Promise<T>): Promise<T> {
    const { workspace } = this;
    const { tree, state, ledger } = workspace;
    if (status) await reachLedger(state, () => followLedger(state, ledger));
    return workspace.readIndex(({ searchable: db }) => work({ db, tree, mirror: state.mirror }));
  }

  search(input: InputOf<'search'>): Promise<OutputOf<'search'>> {
    return this.searching(input, (notes) => search(notes, input));
  }

  context(input: InputOf<'context'>): Promise<OutputOf<'context'>> {
    return this.searching(input, (notes) =>
      bestPassages(notes, input, async (pages) => {
        const { staleSources } = await import('./staleness.ts');
        return (await staleSources(notes.db, this.workspace, pages)).map(({ path }) => path);
      }),
    );
  }

  async readNote(input: InputOf<'readNote'>): Promise<OutputOf<'readNote'>> {
    return (await import('./read.ts')).readNote(this.workspace, input);
  }

  links({ path: ref, folder }: InputOf<'links'>): Promise<OutputOf<'links'>> {
    const { tree, place } = this.workspace;
    return this.workspace.readIndex(({ db }) => {
      const path =
        fileNamed(tree, place.root, ref, folder) ?? new Resolver(db).resolve(ref, typedFrom(folder)).matches[0]?.path;
      const doc = path === undefined ? undefined : docAt(db, path);
      if (!doc)
        throw new Problem(
          'not_found',
          `${quoted(ref)} is not a file of the workspace.`,
          say`Give its path or its name; ${command('search', 'TEXT')} finds it.`,
        );
      const destinations = new Destinations(db, tree);
      const outgoing = (detailsOf(db, doc.id)?.links ?? []).map(([target, anchor, style, line]) => ({
        target,
        anchor,
        line,
        path: target === '' ? doc.path : (destinations.resolve(target, doc.path, style).matches[0]?.path ?? null),
      }));
      return { path: doc.path, outgoing, backlinks: backlinksOf(db, doc.id) };
    });
  }

  async lint(input: InputOf<'lint'>): Promise<OutputOf<'lint'>> {
    const { lint } = await import('./lint.ts');
    return this.workspace.readIndex(({ db }) => lint(db, this.workspace, input), { isExact: true });
  }

  async worklist(input: InputOf<'worklist'>): Promise<OutputOf<'worklist'>> {
    const { worklist } = await import('./worklist.ts');
    return this.workspace.readIndex(({ db }) => worklist(db, this.workspace, input), { isExact: true });
  }

  async review(input: InputOf<'review'>, context: CallContext): Promise<OutputOf<'review'>> {
    const { workspace } = this;
    const [{ planReview }, { fileMeant }] = await Promise.all([import('./review.ts'), import('./read.ts')]);
    const named = async (path: string): Promise<string> =>
      (await fileMeant(workspace, { path, folder: input.folder })).path ?? path;
    const [path, source] = [await named(input.path), await named(input.source)];
    const plan = (): Promise<Change<OutputOf<'review'>>> => planReview(workspace, path, source);
    return (await workspace.change({ context, input, reach: 'workspace', plan })).result;
  }

  /** Like `mv`, both count from the current folder; they count from the root if only that finds the first. */
  private ends({ from, to, merge, folder = '' }: InputOf<'move'>): { from: string; to: string } {
    const { tree, place, scope } = this.workspace;
    const within = (base: string, path: string): string => {
      const typed = typedPath(place.root, base, path).replace(/^\.$/, '');
      return [typed, typed.normalize('NFC'), typed.normalize('NFD')].find((form) => tree.exists(form)) ?? typed;
    };
    const base = tree.exists(within(folder, from)) ? folder : '';
    const source = within(base, from);
    // A file may be renamed to the other form of its own name.
    const named = within(base, to) === source ? typedPath(place.root, base, to) : within(base, to);
    const target =
      to.endsWith('/') || (tree.isFolder(named) && named !== source)
        ? posix.join(named, posix.basename(source))
        : named;
    if (source === '' || !tree.exists(source))
      throw new Problem('not_found', `The workspace has no ${quoted(from)}.`, 'Give a file or folder inside it.');
    for (const path of [source, target]) {
      const isFixed = path === configFileName || isWithin(scope.settings.layers.catalog, path);
      if (!isWorkspacePath(path) || isFixed || tree.excludes(path, tree.isFolder(source))) {
        throw new Problem(
          'forbidden',
          `${quoted(path)} is outside the workspace, ignored, or gradline's own.`,
          'Use your own tools to move that.',
        );
      }
    }
    if (tree.exists(target) && (!merge || target === source)) {
      const isPair = target !== source && [source, target].every((path) => isMarkdown(path) && !scope.typeOf(path));
      const merging = isPair
        ? say` To fold the one page into the other, run ${command('mv', from, to, '--merge')}.`
        : '';
      throw new Problem(
        'already_exists',
        `${target} exists.`,
        say`Choose another name; nothing is overwritten.${merging}`,
      );
    }
    if (isWithin(source, folderOf(target)))
      throw new Problem('invalid_value', `${source} cannot go inside itself.`, 'Choose another folder.');
    if (/[[\]#|^]/.test(posix.basename(target)) && !/[[\]#|^]/.test(posix.basename(source))) {
      throw new Problem(
        'invalid_value',
        `No wikilink can name ${quoted(target)}.`,
        'Leave out the characters [ ] # | and ^.',
      );
    }
    const { bindings } = this.workspace.state;
    for (const [path] of tree.list(source, () => false)) {
      const moved = target + path.slice(source.length);
      if (isMarkdown(path) && !isMarkdown(moved))
        throw new Problem('invalid_value', `${moved} would no longer be a note.`, 'End its name in .md.');
      if (scope.layerOf(path) && !scope.layerOf(moved) && !bindings.idAt(path)) {
        throw new Problem(
          'invalid_value',
          `${moved} is in no layer, so it would drop out of Git and search.`,
          'Add its folder to layers in gradline.yaml first.',
        );
      }
    }
    return { from: source, to: target };
  }

  async move(input: InputOf<'move'>, context: CallContext): Promise<OutputOf<'move'>> {
    const { workspace } = this;
    const [{ planRelinking }, { planMerge }] = await Promise.all([import('../relink/plan.ts'), import('./merge.ts')]);
    const plan = async (): Promise<Change<OutputOf<'move'>>> => {
      const { from, to } = this.ends(input);
      const moving = [...workspace.tree.list(from, () => false)].map(([path]) => path);
      const { writes, links, skipped } = await planRelinking((await workspace.index()).db, workspace, {
        from,
        to,
        moving,
      });
      const merged = workspace.tree.exists(to);
      const result = { from, to, links, rewritten: [...new Set(writes.map(({ path }) => path))], skipped, merged };
      const headline = {
        subject: merged ? `Merge ${from} into ${to}` : `Move ${from} to ${to}`,
        kind: 'move',
      } as const;
      return merged
        ? { result, headline, writes: await planMerge(workspace, from, to, writes) }
        : { result, headline, moves: [{ from, to }], writes: writes.map(({ now: _, ...write }) => write) };
    };
    const { result, skipped } = await workspace.change({ context, input, reach: 'workspace', plan });
    const rewritten = result.rewritten.filter((path) => !skipped.includes(path));
    return { ...result, rewritten, skipped: [...result.skipped, ...skipped] };
  }

  async ingest({ content, ...about }: InputOf<'ingest'>, context: CallContext): Promise<OutputOf<'ingest'>> {
    const { workspace } = this;
    const { planIngest } = await import('./ingest/ingest.ts');
    const pictures = new Map(
      Object.entries(about.pictures ?? {}).map(([path, data]) => [path, Buffer.from(data, 'base64')]),
    );
    const original = { ...about, pictures, bytes: Buffer.from(content, 'base64') };
    const plan = (): Promise<Change<OutputOf<'ingest'>>> => planIngest(workspace, original);
    return (await workspace.change({ context, input: [about, content], reach: 'workspace', plan })).result;
  }

  async reindex(): Promise<OutputOf<'reindex'>> {
    await this.workspace.reindex();
    const { db } = await this.workspace.index();
    const count = (rows: string): number => db.column<number>(`SELECT count(*) FROM ${rows}`)[0] ?? 0;
    return { notes: count('details'), links: count('links') };
  }
}
